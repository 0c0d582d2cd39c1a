"""A corpus as ids on disk. A shard is encoded when it is first met, so training starts at once."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from prosefold.corpus.example import Example
from prosefold.lab.codecs.codec import Codec
from prosefold.lab.codecs.item import Item
from prosefold.support.arrays import Array
from prosefold.support.files import write_whole
from prosefold.support.workers import in_parts

SHARD = 2048  # examples

# Each field's arrays one after another, with their lengths; and each item's extra words.
Packed = tuple[dict[str, Array], list[list[str]]]


class Shards:
    """One shard at a time is in memory."""

    def __init__(
        self, examples: Sequence[Example], codec: Codec, folder: Path, cores: int = 1
    ) -> None:
        self.examples, self.codec, self.folder = examples, codec, folder
        self._cores = cores if codec.suits_workers and len(examples) > SHARD else 1
        self._held: tuple[int, list[Item]] = -1, []

    def __getitem__(self, index: int) -> Item:
        number, place = divmod(index, SHARD)
        if self._held[0] != number:
            path = self.folder / f"{number}.safetensors"
            try:
                self._held = number, _read(path)
            except FileNotFoundError, SafetensorError:
                examples = self.examples[number * SHARD : (number + 1) * SHARD]
                _write(path, in_parts(partial(_pack, self.codec), examples, self._cores))
                self._held = number, _read(path)
        return self._held[1][place]


def _pack(codec: Codec, examples: Sequence[Example]) -> Packed:
    items = list(map(codec.encode, examples))
    rows = [{"source": item.source, "target": item.target, **item.details} for item in items]
    arrays = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
    lengths = {f"{name}.lengths": np.array([len(row[name]) for row in rows]) for name in arrays}
    return arrays | lengths, [item.extra_words for item in items]


def _write(path: Path, parts: list[Packed]) -> None:
    arrays = {name: np.concatenate([part[name] for part, _ in parts]) for name in parts[0][0]}
    extra_words = json.dumps([words for _, rows in parts for words in rows])
    write_whole(path, safetensors.numpy.save(arrays, {"extra_words": extra_words}))


def _read(path: Path) -> list[Item]:
    with safe_open(path, "np") as file:
        extra_words = json.loads(file.metadata()["extra_words"])
        fields = {
            name: np.split(file.get_tensor(name), file.get_tensor(f"{name}.lengths").cumsum()[:-1])
            for name in file.keys()  # noqa: SIM118 (not a dict)
            if not name.endswith(".lengths")
        }
    sources, targets = fields.pop("source"), fields.pop("target")
    return [
        Item(sources[row], targets[row], words, {name: rows[row] for name, rows in fields.items()})
        for row, words in enumerate(extra_words)
    ]
