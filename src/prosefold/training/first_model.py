"""The model that a run starts from, and the data as that model will see it."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from prosefold.batching.article_codec import ArticleCodec
from prosefold.batching.codec import Codec
from prosefold.batching.topic_codec import TopicCodec
from prosefold.batching.topic_draws import redrawn, with_topics
from prosefold.corpus.splits import TrainingData
from prosefold.corpus.topics import topics_of
from prosefold.errors import UserError
from prosefold.graph.reading import open_graph
from prosefold.models.contract import Generator
from prosefold.models.folder import Config, build_generator
from prosefold.recipes.schema import ArticleSettings, EssaySettings, LeadSettings, Recipe
from prosefold.tasks.loading import model_of
from prosefold.tasks.model import Model
from prosefold.text.keywords import Keywords
from prosefold.text.vectors import read_vectors
from prosefold.text.words import has_chinese, split_words

_FINE_TUNING_RATE = 0.25  # of the recipe's

Say = Callable[[str], None]


@dataclass(frozen=True)
class Knowledge:
    """What a run starts with, besides its corpus."""

    model: Model | None = None  # to fine-tune
    graph: Path | None = None
    vectors: Path | None = None


def adapted(recipe: Recipe, given: Knowledge) -> Recipe:
    """In fine-tuning the model stays as it is, vocabulary and all, and takes smaller steps."""
    if given.graph and not (isinstance(recipe.model, EssaySettings) and recipe.model.hops):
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


def with_all_topics(recipe: Recipe, data: TrainingData, say: Say) -> TrainingData:
    """Essays without topics get theirs extracted, and all get the recipe's redrawn sets."""
    lacking = sum(not example.source for example in [*data.training, *data.validation])
    if not isinstance(recipe.model, EssaySettings) or not (lacking or recipe.model.redraws):
        return data
    if lacking:
        say(f"extracting topics for {lacking:,} essays that have none")
    essays = dict.fromkeys(example.target for example in data.training)
    keywords = Keywords([split_words(essay).keys for essay in essays])
    training = with_topics(data.training, keywords)
    training += redrawn(training, keywords, recipe.model.redraws)
    random.Random(0).shuffle(training)
    return replace(data, training=training, validation=with_topics(data.validation, keywords))


def first_model(recipe: Recipe, data: TrainingData, seed: int, given: Knowledge, say: Say) -> Model:
    config = Config(recipe=recipe, search=recipe.search)
    if isinstance(recipe.model, LeadSettings):
        return model_of(config, None)
    torch.manual_seed(seed)
    if given.model is not None and given.model.generator is not None:
        config = given.model.config.changed(recipe=recipe, search=recipe.search)
        generator = build_generator(recipe.model, given.model.generator.codec)
        generator.load_state_dict(given.model.generator.state_dict())
    else:
        generator = build_generator(recipe.model, _fit_codec(recipe.model, data, given.graph, say))
    if given.vectors:
        _start_from_vectors(generator, given.vectors, say)
    _check_stages(recipe, generator)
    model = model_of(config, generator)
    model.fit_to(data.training)
    return model


def _fit_codec(
    settings: ArticleSettings | EssaySettings, data: TrainingData, graph: Path | None, say: Say
) -> Codec:
    if isinstance(settings, ArticleSettings):
        return ArticleCodec.fit(settings, data.training)
    language = "zh" if has_chinese(data.training[0].target) else "en"
    codec = TopicCodec.fit(settings, data.training, open_graph(graph, language) if graph else None)
    if settings.hops:
        topics = [
            topic for example in data.training[:20_000] for topic in topics_of(example.source)
        ]
        known = sum(codec.node_of(topic) is not None for topic in topics) / len(topics)
        edges = len(codec.graph.heads)
        origin = "" if graph else ", derived from the essays,"
        say(f"the graph{origin} has {edges:,} edges and knows {known:.0%} of the topics")
    return codec


def _start_from_vectors(generator: Generator, path: Path, say: Say) -> None:
    """They are centred, and scaled to the spread of the embeddings that they replace."""
    table = generator.embedding.detach()
    found = read_vectors(path, generator.codec.vocabulary.keys, table.shape[1])
    vectors = torch.from_numpy(np.stack(list(found.values())))
    vectors -= vectors.mean(0)
    table[list(found)] = vectors * table.std() / vectors.std().clamp(min=1e-6)
    say(f"the vectors cover {len(found):,} of {len(table):,} words")


def _check_stages(recipe: Recipe, generator: Generator) -> None:
    names = [name for name, _ in generator.named_parameters()]
    for name, stage in recipe.stages.items():
        if unknown := set(stage.losses) - set(generator.extra_losses):
            known = ", ".join(generator.extra_losses)
            raise UserError(f"stage {name}: there is no loss {min(unknown)}; the model has {known}")
        if unknown := {part for part in stage.frozen if not any(n.startswith(part) for n in names)}:
            raise UserError(f"stage {name}: the model has no weights {min(unknown)} to freeze")
