"""The model that a run starts from."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from prosefold.corpus.topics import topics_of
from prosefold.graph.reading import open_graph
from prosefold.lab.codecs.codec import Codec, WordCodec
from prosefold.lab.engines.kinds import build_generator, codec_class
from prosefold.lab.engines.opening import engine_of
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.layers.contract import Network
from prosefold.lab.layers.decoder import Decoder
from prosefold.lab.systems.word_scorer import WordScorer
from prosefold.lab.training.corpus import Corpus, codec_settings, file_fingerprint
from prosefold.lab.training.run_folder import HeadStart
from prosefold.recipes.model_settings import ArticleSettings, TopicSettings
from prosefold.recipes.schema import PolicyStage, Recipe
from prosefold.runtime.folder import Config
from prosefold.support.errors import UserError
from prosefold.text.vectors import read_vectors
from prosefold.text.words import has_chinese

_FINE_TUNING_RATE = 0.25  # of the recipe's

Say = Callable[[str], None]


@dataclass(frozen=True)
class Knowledge:
    """What a run starts with, besides its corpus."""

    model: Trainable[Any] | None = None  # to fine-tune
    graph: Path | None = None
    vectors: Path | None = None
    earlier: HeadStart | None = None


def recipe_to_train(recipe: Recipe, given: Knowledge) -> Recipe:
    """In fine-tuning the model stays as it is, vocabulary and all, and takes smaller steps."""
    if given.graph and not (isinstance(recipe.model, TopicSettings) and recipe.model.hops):
        raise UserError(f"the recipe {recipe.name} reads no graph; leave out --graph")
    if given.model is None:
        return recipe
    if given.graph or given.vectors:
        raise UserError("a fine-tuned model keeps its graph and vectors; leave those out")
    theirs = given.model.config.recipe
    if theirs.model.kind != recipe.model.kind:
        raise UserError(
            f"that model cannot be trained as {recipe.name}; use the recipe {theirs.name}"
        )
    stages = {
        name: stage.changed(learning_rate=_FINE_TUNING_RATE * stage.learning_rate)
        for name, stage in recipe.stages.items()
    }
    return recipe.changed(model=theirs.model, stages=stages)


def first_model(
    recipe: Recipe, corpus: Corpus, seed: int, given: Knowledge, say: Say
) -> Trainable[Any]:
    config = Config(recipe=recipe, search=recipe.search)
    if given.model is not None:
        config = given.model.config.changed(recipe=recipe, search=recipe.search)
    codec = given.model.generator.codec if given.model else _codec(recipe, corpus, given.graph, say)
    torch.manual_seed(seed)
    generator = build_generator(recipe.model, codec)
    if given.model is not None:
        generator.load_state_dict(given.model.generator.state_dict())
    if given.vectors:
        _start_from_vectors(generator, given.vectors, say)
    _check_stages(recipe, generator)
    model = engine_of(config, generator)
    model.fit_to(corpus.training, say)
    return model


def _codec(recipe: Recipe, corpus: Corpus, graph: Path | None, say: Say) -> Codec:
    settings, kind = recipe.model, codec_class(recipe.model)

    def fit(folder: Path) -> None:
        language = "zh" if has_chinese(corpus.training[0].target) else "en"
        kind.fit(settings, corpus.training, graph and open_graph(graph, language)).save(folder)

    key = codec_settings(settings), graph and file_fingerprint(graph)
    codec = kind.load(settings, corpus.cached("codec", key, fit))
    if isinstance(settings, TopicSettings) and settings.hops:
        topics = [topic for row in corpus.training[:2000] for topic in topics_of(row.source)]
        known = sum(codec.node_of(topic) is not None for topic in topics) / max(len(topics), 1)
        edges = len(codec.graph.heads)
        origin = "" if graph else ", derived from the essays,"
        say(f"the graph{origin} has {edges:,} edges and knows {known:.0%} of the topics")
    return codec


def _start_from_vectors(generator: Network, path: Path, say: Say) -> None:
    """They are centred, and scaled to the spread of the embeddings that they replace."""
    if not isinstance(generator, Decoder | WordScorer) or not isinstance(
        generator.codec, WordCodec
    ):
        raise UserError("a pretrained backbone has vectors of its own; leave out --vectors")
    table = generator.embedding.detach()
    found = read_vectors(path, generator.codec.vocabulary.keys, table.shape[1])
    vectors = torch.from_numpy(np.stack(list(found.values())))
    vectors -= vectors.mean(0)
    table[list(found)] = vectors * table.std() / vectors.std().clamp(min=1e-6)
    say(f"the vectors cover {len(found):,} of {len(table):,} words")


def _check_stages(recipe: Recipe, generator: Network) -> None:
    names = [name for name, _ in generator.named_parameters()]
    for name, stage in recipe.stages.items():
        if unknown := set(stage.losses) - set(generator.extra_losses):
            known = ", ".join(generator.extra_losses)
            raise UserError(f"stage {name}: there is no loss {min(unknown)}; the model has {known}")
        if unknown := {part for part in stage.frozen if not any(n.startswith(part) for n in names)}:
            raise UserError(f"stage {name}: the model has no weights {min(unknown)} to freeze")
        if isinstance(generator, WordScorer) and (
            recipe.critic
            or (isinstance(stage, PolicyStage) and set(stage.rewards) - {"rouge1", "rouge2"})
        ):
            raise UserError(f"stage {name}: this model is rewarded by rouge1 and rouge2 alone")
        splices = isinstance(stage, PolicyStage) and stage.rewards.get("splices")
        if splices and not isinstance(recipe.model, ArticleSettings):
            raise UserError(f"stage {name}: this model has no reward for splices; leave it out")
