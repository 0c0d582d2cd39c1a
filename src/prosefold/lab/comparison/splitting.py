"""A test split for a corpus that has none."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

from prosefold.corpus.columns import TOPICS, Role
from prosefold.corpus.example import Example
from prosefold.corpus.outputs import write_rows
from prosefold.corpus.splits import hold_out, read_training_data
from prosefold.corpus.spool import Picked
from prosefold.lab.training.corpus import with_all_topics
from prosefold.recipes.model_settings import TopicSettings


def split_off_test(data: Path, roles: Sequence[Role], folder: Path) -> None:
    """Writes train, validation and test into `folder`, the same each time."""
    corpus, has_topics = read_training_data([data], roles), roles[1].what == TOPICS.what
    if has_topics:
        corpus = with_all_topics(TopicSettings(), corpus, lambda _: None)
    sides = hold_out(corpus.training, list(range(len(corpus.training))), random.Random(1))
    training, test = (Picked(corpus.training, numbers) for numbers in sides)

    def rows(examples: Iterable[Example]) -> Iterable[dict[str, object]]:
        for row in examples:
            texts = row.source.split("\n") if has_topics else row.source, row.target, row.label
            named = zip((role.names[0] for role in roles[1:]), texts, strict=False)
            yield {"id": row.id, **dict(named)}

    for name, examples in {
        "train": training,
        "validation": corpus.validation,
        "test": test,
    }.items():
        write_rows(folder / f"{name}.jsonl", rows(examples))
