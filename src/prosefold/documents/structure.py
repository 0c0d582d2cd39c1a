"""What the formats' readers share: from the blocks that a file marks, to a document."""

import re
from bisect import bisect_right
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
    r"|referencias|参考文献|(?:about the )?authors?|author contributions|competing interests"
    r"|conflicts? of interest|trademarks):?",
    re.IGNORECASE,
)
_ENTRY = re.compile(r"\b(?:1[6-9]|20)\d\d[a-z]?\b|https?://")
_QUESTION = re.compile(r"\?(?: \([^()]*\))?$")
_SMALL_SECTION = 0.2  # of the document
_LONG_ENTRY_WORDS, _ESSAY_IN_A_CELL = 30, 40  # words


def assemble(pieces: Iterable[Piece]) -> Document:
    return Document.of(refined(pieces))


def refined(pieces: Iterable[Piece]) -> list[Piece]:
    """One piece for each, with tidy text."""
    given = list(pieces)
    found = [_by_its_look(*piece) for piece in given]
    for number in (*_back_matter(found, given), *_choices(found)):
        found[number] = "aside", found[number][1]
    return found


def _by_its_look(marked: Kind, raw: str) -> Piece:
    """Many files mark no headings or lists."""
    text = raw if marked == "code" else tidy(raw)
    if marked in PROSE and len(blocks := read_plain(text).blocks) == 1:
        start, _, kind = blocks[0]
        if marked == "paragraph" or kind == "aside":
            return kind, text[start:]
    return marked, text


def _back_matter(pieces: list[Piece], given: list[Piece]) -> Iterator[int]:
    """The numbers of references, authors' lives and the like, which stand under their heading."""
    size = sum(len(text) for _, text in pieces)
    marked = [number for number, (kind, _) in enumerate(given) if kind == "heading"]
    for first, (kind, title) in enumerate(pieces):
        if kind != "heading" or not _BACK_MATTER.fullmatch(title):
            continue
        following = bisect_right(marked, first)
        stop = marked[following] if following < len(marked) else len(pieces)
        is_small = False
        if given[first][0] == "heading":
            is_small = sum(len(text) for _, text in pieces[first:stop]) < _SMALL_SECTION * size
        for number in range(first + 1, stop):
            kind, text = pieces[number]
            # The next heading may be unmarked, so a large section ends where its entries do.
            is_entry = len(text.split()) < _LONG_ENTRY_WORDS or _ENTRY.search(text)
            if _BACK_MATTER.fullmatch(text) or (kind in PROSE and not (is_small or is_entry)):
                break
            if kind in PROSE:
                yield number


def _choices(pieces: list[Piece]) -> Iterator[int]:
    """A form's answers to choose from would read as facts."""
    asked = False
    for number, (kind, text) in enumerate(pieces):
        if kind == "item" and asked and "?" not in text and not SENTENCE_END.search(text):
            yield number
        elif kind in PROSE and text:
            asked = _QUESTION.search(text[-60:]) is not None


def tidy(text: str) -> str:
    text = " ".join(text.split())
    return INVISIBLE.sub("", text if text.isascii() else _FOOTNOTE_MARK.sub("", text))


def table_row(cells: list[str]) -> list[Piece]:
    """Tables also lay out whole pages, so a cell that holds long paragraphs is prose."""
    if not any(len(cell.split()) >= _ESSAY_IN_A_CELL for cell in cells):
        return [("table", " | ".join(filter(str.strip, cells)))]
    lines = (line.strip() for cell in cells for line in cell.split("\n"))
    return [("paragraph" if SENTENCE_END.search(line) else "table", line) for line in lines]
