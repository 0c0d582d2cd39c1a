"""One example as ids. It needs no torch, so processes that only encode start quickly."""

from dataclasses import dataclass, field

from prosefold.support.arrays import Array
from prosefold.text.words import Words


@dataclass(frozen=True, slots=True)
class Item:
    """Ids past the vocabulary stand for `extra_words`: the source's own unknown words."""

    source: Array
    target: Array  # ends with END unless it was cut; empty when there is no reference
    extra_words: list[str]
    details: dict[str, Array] = field(default_factory=dict)  # whatever else the model reads
    document: Words | None = None  # kept only when there is no reference, to write prose from
