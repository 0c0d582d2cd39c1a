"""Several documents as one, and a summary's phrases back to where they stand."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from prosefold.documents.document import Block, Document
from prosefold.summarize.summary import Phrase, Summary

_GAP = "\n\n"


@dataclass(frozen=True)
class Joined(Document):
    members: tuple[Document, ...] = ()

    @property
    def offsets(self) -> list[int]:
        """Where each member starts in the text."""
        return _offsets(self.members)


def joined(documents: Sequence[Document]) -> Joined:
    blocks = (
        Block(offset + start, offset + end, kind)
        for offset, document in zip(_offsets(documents), documents, strict=True)
        for start, end, kind in document.blocks
    )
    text = _GAP.join(document.text for document in documents)
    return Joined(text, tuple(blocks), members=tuple(documents))


def traced(summary: Summary, documents: Sequence[Document], names: Sequence[str | None]) -> Summary:
    """`summary` is of the `joined` documents. Each phrase gets its file, page and place there."""
    offsets = _offsets(documents)

    def placed(phrase: Phrase) -> Phrase:
        if phrase.source is None:
            return phrase
        number = bisect_right(offsets, phrase.source[0]) - 1
        document, (start, end) = documents[number], (at - offsets[number] for at in phrase.source)
        source = start, min(end, len(document.text))
        shift, page = offsets[number], document.page_at(start)
        whole = phrase.sentence and (phrase.sentence[0] - shift, phrase.sentence[1] - shift)
        return replace(phrase, source=source, sentence=whole, page=page, file=names[number])

    return replace(summary, phrases=tuple(map(placed, summary.phrases)))


def _offsets(documents: Sequence[Document]) -> list[int]:
    return [0, *accumulate(len(document.text) + len(_GAP) for document in documents)][:-1]
