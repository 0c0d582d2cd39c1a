"""One row of a corpus."""

from typing import NamedTuple


class Example(NamedTuple):
    id: str | int
    source: str
    target: str = ""
    numbered: bool = False  # the file gave no id, so `id` is the row's number
    label: str = ""  # an essay's sentiment, or each of its sentences'
