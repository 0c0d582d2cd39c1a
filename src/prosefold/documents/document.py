"""What every format is read into."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

# Only paragraphs and items are quoted in a summary. An aside is a caption, a byline, a line of a
# table of contents, a reference or the like.
Kind = Literal["paragraph", "item", "heading", "table", "code", "aside"]
PROSE = frozenset({"paragraph", "item"})


class Block(NamedTuple):
    """No sentence runs from one block into the next."""

    start: int  # in the document's text, after any bullet or number
    end: int
    kind: Kind


@dataclass(frozen=True)
class Document:
    text: str
    blocks: tuple[Block, ...]
    pages: tuple[int, ...] = ()  # where each starts in the text, if the format has pages

    @classmethod
    def of(cls, blocks: Iterable[tuple[Kind, str]]) -> Document:
        """The blocks' texts with blank lines between them."""
        texts, placed, start = [], [], 0
        for kind, text in blocks:
            if text := text.strip():
                texts.append(text)
                placed.append(Block(start, start + len(text), kind))
                start += len(text) + 2
        return cls("\n\n".join(texts), tuple(placed))

    def page_at(self, position: int) -> int | None:
        """Counted from 1."""
        return bisect_right(self.pages, position) or None
