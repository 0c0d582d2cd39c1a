"""What the formats' readers share: from the blocks that a file marks, to a document."""

import re
from collections.abc import Iterable, Iterator

from prosefold.documents.document import PROSE, Document, Kind
from prosefold.documents.plain import read_plain

Piece = tuple[Kind, str]

SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
SENTENCE_END = re.compile(r"[.!?…。！？।؟۔][\"'”’»)\]」⁰¹²³⁴-⁹]*$")
FIXED_WIDTH_FONT = re.compile(r"mono(?!type)|courier|consol|menlo|monaco|cmtt|sftt", re.IGNORECASE)
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\ufeff\ufffc]")
_RAISED = "[⁰¹²³⁴-⁹]+"
_FOOTNOTE_MARK = re.compile(  # not m² or 10³
    rf"(?:(?<=[.,;:!?”’\"])|(?<=[^\W\d]{{5}})){_RAISED}(?:[,–-]{_RAISED})*(?!\w)"
)
_BACK_MATTER = re.compile(
    r"[\divx. ]*(?:(?:notes and )?references?(?: list| cited)?|bibliograph(?:y|ie)|works cited"
    r"|literature cited|(?:foot|end)notes|citations|further reading|external links|see also"
    r"|acknowledge?ments?|(?:table of )?contents|index|literatur(?:verzeichnis)?|références"
    r"|referencias|参考文献):?",
    re.IGNORECASE,
)
_ENTRY = re.compile(r"\b(?:1[6-9]|20)\d\d[a-z]?\b|https?://")
_LONG_ENTRY_WORDS, _ESSAY_IN_A_CELL = 30, 40  # words


def assemble(pieces: Iterable[Piece]) -> Document:
    return Document.of(refined(pieces))


def refined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """One piece for each, with tidy text. A plain paragraph is judged by its look."""
    in_back_matter = False
    for marked, raw in pieces:
        kind, text = marked, raw if marked == "code" else tidy(raw)
        if text and marked in PROSE:
            (block, *others) = read_plain(text).blocks or (None,)
            if block and not others and (marked == "paragraph" or block.kind == "aside"):
                kind, text = block.kind, text[block.start :]
        if marked == "heading" or (kind == "heading" and not in_back_matter):
            in_back_matter = _BACK_MATTER.fullmatch(text) is not None
        elif in_back_matter and kind in PROSE:
            # Where headings are not marked, the list ends at the first paragraph that is no entry.
            in_back_matter = len(text.split()) < _LONG_ENTRY_WORDS or bool(_ENTRY.search(text))
            kind = "aside" if in_back_matter else kind
        yield kind, text


def tidy(text: str) -> str:
    text = " ".join(text.split())
    return INVISIBLE.sub("", text if text.isascii() else _FOOTNOTE_MARK.sub("", text))


def table_row(cells: list[str]) -> list[Piece]:
    """Tables also lay out whole pages, so a cell that holds long paragraphs is prose."""
    if not any(len(cell.split()) >= _ESSAY_IN_A_CELL for cell in cells):
        return [("table", " | ".join(filter(str.strip, cells)))]
    lines = (line.strip() for cell in cells for line in cell.split("\n"))
    return [("paragraph" if SENTENCE_END.search(line) else "table", line) for line in lines]
