"""A corpus as ids on disk. A shard is encoded when it is first met, so training starts at once."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from prosefold.batching.batch import Item
from prosefold.batching.codec import Codec
from prosefold.corpus.example import Example
from prosefold.files import write_whole

SHARD = 2048  # examples


class Shards:
    """One shard at a time is in memory."""

    def __init__(self, examples: Sequence[Example], codec: Codec, folder: Path) -> None:
        self.examples, self.codec, self.folder = examples, codec, folder
        self._held: tuple[int, list[Item]] = -1, []

    def __getitem__(self, index: int) -> Item:
        number, place = divmod(index, SHARD)
        if self._held[0] != number:
            path = self.folder / f"{number}.safetensors"
            try:
                items = _read(path)
            except (FileNotFoundError, SafetensorError):
                items = list(
                    map(self.codec.encode, self.examples[number * SHARD : (number + 1) * SHARD])
                )
                _write(path, items)
            self._held = number, items
        return self._held[1][place]


def _write(path: Path, items: list[Item]) -> None:
    """Each field's arrays one after another, and where each ends."""
    rows = [{"source": item.source, "target": item.target, **item.details} for item in items]
    arrays = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
    ends = {f"{name}.ends": np.cumsum([len(row[name]) for row in rows]) for name in arrays}
    words = {"extra_words": json.dumps([item.extra_words for item in items])}
    write_whole(path, safetensors.numpy.save(arrays | ends, words))


def _read(path: Path) -> list[Item]:
    with safe_open(path, "np") as file:
        extra_words = json.loads(file.metadata()["extra_words"])
        fields = {
            name: np.split(file.get_tensor(name), file.get_tensor(f"{name}.ends")[:-1])
            for name in file.keys()  # noqa: SIM118 (not a dict)
            if not name.endswith(".ends")
        }
    sources, targets = fields.pop("source"), fields.pop("target")
    return [
        Item(sources[row], targets[row], words, {name: rows[row] for name, rows in fields.items()})
        for row, words in enumerate(extra_words)
    ]
