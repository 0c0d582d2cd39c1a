"""A corpus as training sees it: read, split, shuffled and kept on disk."""

import hashlib
import json
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from prosefold.corpus.columns import Role
from prosefold.corpus.example import Example
from prosefold.corpus.news_formats import parallel_files
from prosefold.corpus.reading import format_of
from prosefold.corpus.splits import TrainingData, read_training_data, training_files
from prosefold.corpus.spool import Picked, Spool
from prosefold.lab.codecs.topic_draws import redrawn, reshuffled, with_topics
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.training.cache import cache_root, cached, passing_folder, sweep
from prosefold.lab.training.shards import Shards
from prosefold.recipes.model_settings import ModelSettings, TopicSettings
from prosefold.runtime.folder import CONFIG_FILE, WEIGHTS_FILE
from prosefold.runtime.onnx_network import NETWORK_FILE
from prosefold.support.files import STATED_ENCODING
from prosefold.text.keywords import Keywords
from prosefold.text.words import split_words

_WORTH_KEEPING = 1 << 20  # bytes of files; a smaller corpus stays in memory
_COUNTED_ESSAYS = 100_000
_NOT_OF_CODECS = CONFIG_FILE, WEIGHTS_FILE, NETWORK_FILE
_NOT_FOR_CODECS = {
    "embedding", "hidden", "rounds", "dropout", "word_dropout", "latent", "latents", "rank",
}  # fmt: skip


@dataclass(frozen=True)
class Corpus:
    folder: Path
    training: Sequence[Example]
    validation: Sequence[Example]
    rows: int  # to train on, before any were redrawn
    skipped: int
    fingerprint: str

    def cached(self, name: str, key: object, make: Callable[[Path], None]) -> Path:
        return cached(self.folder, name, key, make)

    def encoded(self, model: Trainable[Any], saved: Path) -> Shards:
        """The training rows as the `model`'s ids. It has been `saved` to that folder."""
        files = [path for path in sorted(saved.glob("[!.]*")) if path.name not in _NOT_OF_CODECS]
        key = codec_settings(model.config.recipe.model), list(map(file_fingerprint, files))
        folder = self.cached("ids", key, lambda _: None)
        return Shards(self.training, model.generator.codec, folder, torch.get_num_threads())


@contextmanager
def open_corpus(
    paths: Sequence[Path],
    roles: Sequence[Role],
    settings: ModelSettings,
    say: Callable[[str], None],
) -> Iterator[Corpus]:
    sides = [list(map(_with_partners, training_files(path))) for path in paths]
    size = sum(file.stat().st_size for two in sides for side in two for file in side)
    essays = settings if isinstance(settings, TopicSettings) else None

    sweep()

    def prepared() -> tuple[TrainingData, dict[str, Any]]:
        data = read_training_data(paths, roles)
        fingerprint = rows_fingerprint(chain(data.given, data.validation))
        facts = {"rows": len(data.given), "skipped": data.skipped, "fingerprint": fingerprint}
        return with_all_topics(essays, data, say) if essays else data, facts

    def keep(folder: Path) -> None:
        say(f"preparing the corpus, into {folder.parent}")
        data, facts = prepared()
        Spool.save(folder / "training", data.training)
        Spool.save(folder / "validation", data.validation)
        (folder / "facts.json").write_text(json.dumps(facts))

    if size <= _WORTH_KEEPING:
        data, facts = prepared()
        with passing_folder() as folder:
            yield Corpus(folder, data.training, data.validation, **facts)
        return
    contents = [[[(f.name, file_fingerprint(f)) for f in side] for side in two] for two in sides]
    drawn = essays and (essays.redraws, essays.reshuffles)
    folder = cached(
        cache_root(), "corpus", (contents, STATED_ENCODING.get(), list(roles), drawn), keep
    )
    with (
        closing(Spool.open(folder / "training", Example._make)) as training,
        closing(Spool.open(folder / "validation", Example._make)) as validation,
    ):
        facts = json.loads((folder / "facts.json").read_bytes())
        yield Corpus(folder, training, validation, **facts)


def codec_settings(settings: ModelSettings) -> str:
    return settings.model_dump_json(exclude=_NOT_FOR_CODECS)


def file_fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _with_partners(files: list[Path]) -> list[Path]:
    paired = (parallel_files(f) if format_of(f) in (".source", ".target") else [f] for f in files)
    return [file for file in chain.from_iterable(paired) if file.exists()]


def rows_fingerprint(rows: Iterable[Example]) -> str:
    digest = hashlib.sha256()
    for row in rows:
        digest.update(f"{row.source}\0{row.target}\0{row.label}".encode(errors="replace"))
    return digest.hexdigest()[:16]


def with_all_topics(
    settings: TopicSettings, data: TrainingData, say: Callable[[str], None]
) -> TrainingData:
    """Essays without topics get theirs extracted, and all get the recipe's other sets."""
    lacking = sum(not example.source for example in chain(data.training, data.validation))
    training, validation = data.training, data.validation
    if lacking:
        say(f"extracting topics for {lacking:,} essays that have none")
    if lacking or settings.redraws:
        essays = dict.fromkeys(example.target for example in training[:_COUNTED_ESSAYS])
        keywords = Keywords([split_words(essay).keys for essay in essays])
        rows = Spool(with_topics(training, keywords), Example._make)
        rows.extend(redrawn(Picked(rows, range(len(rows))), keywords, settings.redraws))
        training = Picked(rows, random.Random(0).sample(range(len(rows)), len(rows)))
        validation = Spool(with_topics(validation, keywords), Example._make)
    if settings.reshuffles:
        training = Spool(reshuffled(training, settings.reshuffles), Example._make)
    return replace(data, training=training, validation=validation)
