"""A PDF has only lines at places. This finds its paragraphs, and what is no part of them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from prosefold.documents.document import PROSE, Document, Kind
from prosefold.documents.structure import SENTENCE_END, refined

_PAGE_BREAK, _HYPHEN = "\uffff", "\ufffe"  # PDFium gives the second for a hyphen at a line's end
_BULLET = re.compile(r"[•◦▪■●○◆►▶➢✓‣·\x80-\x9f\ue000-\uf8ff]\s*|[-–*o]\s+(?=[^\sa-z\d])")
_NUMBERED = re.compile(r"(?:\(?(?:\d{1,3}|[a-z]|[ivx]{1,4})[.)]|\[\d{1,3}\])\s")
_PAGE_NUMBER = re.compile(r"[-–— ]*(?:page )?(?:[\d–-]{1,7}|[ivx]{1,6})(?: ?(?:of|/) ?\d+)?[-–— ]*")
_WITH_NUMBER = re.compile(r"(?:\d{1,4}|[ivx]{1,5}) .*|.* (?:\d{1,4}|[ivx]{1,5})")
_CAPTION = re.compile(r"(?:Fig(?:ure|\.)|Table|Listing|Example|Exhibit) ?\d[\d.-]*(?:[:.]| [A-Z])")
_LEADERS = re.compile(r"(?:\. ?){5}")
_INNER_END = re.compile(r"\w\w[.!?][\"”’)]? [A-Z]|[。！？।؟]")
_BROKEN = re.compile(rf"(?<![^\W\d])([^\W\d]*+){_HYPHEN}({_PAGE_BREAK}*)([^\W\d]*)")
_UNSPACED = re.compile(r"[\u3000-\u30ff\u4e00-\u9fff\uff00-\uff60]{2}")
_KOREAN = re.compile("[가-힣]{2}")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_MARGIN_ROWS = 3
_ALIKE = 0.07  # the share by which two sizes of type may differ
_GAP = 1.25  # of the usual distance between lines: more parts paragraphs
_MOST_BETWEEN = 80  # blocks of tables and notes between two parts of a paragraph


class Line(NamedTuple):
    text: str
    page: int  # from 0
    left: float
    right: float
    y: float  # of its baseline, upwards
    size: float
    style: str  # "bold" or "fixed" if all of it is so
    spaced: bool  # a space ends it


@dataclass(frozen=True)
class Body:
    """What most of the text is like."""

    size: float
    style: str
    leading: float  # from one line to the next, in sizes
    width: float  # of a full line

    @classmethod
    def of(cls, lines: list[Line]) -> Body:
        size = _commonest(((round(line.size, 1), len(line.text)) for line in lines), 1.0) or 1.0
        style = _commonest(((line.style, len(line.text)) for line in lines), "")
        steps = (
            (round((above.y - below.y) / size, 1), len(above.text))
            for above, below in pairwise(lines)
            if _alike(above.size, size) and not SENTENCE_END.search(above.text)
        )
        leading = _commonest((step for step in steps if 0.8 < step[0] < 3.5), 1.2)
        widths = ((round(line.right - line.left, -1), len(line.text)) for line in lines)
        return cls(size, style, leading, _commonest(widths, 0.0))

    def is_filled_by(self, line: Line) -> bool:
        return line.right - line.left > 0.8 * self.width and len(line.text) > 15


@dataclass
class Block:
    lines: list[Line]
    kind: Kind = "paragraph"


def laid_out(pages: list[list[Line]]) -> Document:
    body = Body.of(list(chain.from_iterable(pages)))
    blocks = [block for lines in _without_margins(pages, body) for block in _blocks(lines, body)]
    blocks = _rejoined(blocks, body)
    if any(block.kind in PROSE and _is_prose(block) for block in blocks):  # slides have none
        for block in blocks:
            if block.kind == "paragraph" and not _is_prose(block):
                block.kind = "aside"
    return _document(blocks, len(pages))


def _without_margins(pages: list[list[Line]], body: Body) -> Iterator[list[Line]]:
    """Running heads and feet stand apart at a page's edge, and repeat or hold its number."""

    def key(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+|\b[ivx]+\b", "", line.text).strip(), round(line.size)

    margins = [{*_margin(lines, body, 1), *_margin(lines, body, -1)} for lines in pages]
    counts = Counter(found for margin in margins for found in set(map(key, margin)))
    for lines, margin in zip(pages, margins, strict=True):
        heights = [line.y for line in lines]
        edges = min(heights, default=0), max(heights, default=0)
        running = {
            line
            for line in margin
            if (line.size < 1.3 * body.size and counts[key(line)] > 1 and len(margin) < len(lines))
            or (line.size < 0.97 * body.size and _WITH_NUMBER.fullmatch(line.text))
        }
        yield [
            line
            for line in lines
            if line not in running
            and not (line.y in edges and _PAGE_NUMBER.fullmatch(line.text.lower()))
        ]


def _margin(lines: list[Line], body: Body, side: int) -> list[Line]:
    """The top rows (`side` -1) or the bottom ones (1), up to a wide gap."""
    inwards, rows = sorted(lines, key=lambda line: side * line.y), 0
    for count, (outer, inner) in enumerate(pairwise(inwards), 1):
        gap = abs(outer.y - inner.y)
        if gap > 1.4 * body.leading * body.size:
            # Lines of the body's own size are a paragraph, if there are several.
            return (
                []
                if rows and _alike(outer.size, body.size) and len(outer.text) > 60
                else inwards[:count]
            )
        if (rows := rows + (gap > outer.size / 2)) == _MARGIN_ROWS:
            break
    return []


def _blocks(lines: list[Line], body: Body) -> list[Block]:
    blocks, edge = [Block(lines[:1])] if lines else [], 0.0
    for above, line in pairwise(lines):
        edge = max(edge, above.right - above.left)
        if _continues(above, line, max(edge, line.right - line.left), body):
            blocks[-1].lines.append(line)
        else:
            blocks.append(Block([line]))
            edge = 0
    for block in blocks:
        block.kind = _kind(block.lines, body)
    prose = [b.lines[-1] for b in blocks if b.lines[0].size > 0.93 * body.size and _is_prose(b)]
    for block in blocks if prose else ():
        first = block.lines[0]
        below = (
            line.y < first.y and line.left < first.right and line.right > first.left
            for line in prose
        )
        if first.size < 0.93 * body.size and not any(below) and max(p.y for p in prose) > first.y:
            block.kind = "aside"  # a footnote
    return blocks


def _continues(above: Line, line: Line, width: float, body: Body) -> bool:
    """Whether `line` goes on with the paragraph of `above`, whose lines may be this wide."""
    step = (above.y - line.y) / max(above.size, line.size)
    if _BULLET.match(line.text) or _LEADERS.search(above.text):
        return False
    if abs(step) < 0.6 and -line.size < line.left - above.right < 2 * line.size:
        return True  # PDFium broke one line at a raised or lowered letter
    ended = SENTENCE_END.search(above.text) or above.text.endswith(":")
    goes_on = line.text[0].islower() and not ended
    leeway = 0.13 if body.is_filled_by(above) and not ended else _ALIKE  # for code within a line
    if not _alike(above.size, line.size, leeway):
        return False
    if not 0.6 <= step < body.leading * (1.6 if goes_on else _GAP):
        return False
    if line.left > above.right or line.right < above.left:
        return False
    room = (width - (above.right - above.left)) / line.size  # in sizes; a letter is half of one
    if _NUMBERED.match(line.text) and (
        ended or room > 3 or above.text.endswith((";", "; and", "; or"))
    ):
        return False
    if goes_on or above.text.endswith((_HYPHEN, ",")):
        return True
    if above.style != line.style and (ended or room > 3 or above.style):
        return False
    first_word = min(len(line.text.partition(" ")[0]), 12)
    return room < first_word / 2 + 2 if ended else room * line.size < 0.35 * width


def _kind(lines: list[Line], body: Body) -> Kind:
    first, text = lines[0], " ".join(line.text for line in lines)
    styles = {line.style for line in lines} - {body.style}
    if styles == {"fixed"} and all(line.style == "fixed" for line in lines):
        return "code"
    if _CAPTION.match(text) or _LEADERS.search(text):
        return "aside"
    if _BULLET.match(text):
        return "item"
    stands_out = first.size > 1.12 * body.size or (first.style == "bold" != body.style)
    if stands_out and len(text) < 160 and not text.endswith((".", "。")):
        return "heading"
    figures = len(re.findall(r"(?<!\S)[^\w\s]*\d\S*", text))
    return "table" if figures > 3 and figures > 0.4 * len(text.split()) else "paragraph"


def _is_prose(block: Block) -> bool:
    text = " ".join(line.text for line in block.lines)
    if SENTENCE_END.search(text) or text.endswith(":"):
        return len(text.encode()) > 12
    return len(text) > 100 and bool(_INNER_END.search(text))


def _rejoined(blocks: list[Block], body: Body) -> list[Block]:
    """A sentence goes on in the next column or page. What interrupts it is put after it."""
    joined: list[Block] = []
    unfinished, between = None, 0
    for block in blocks:
        first = block.lines[0]
        if unfinished and block.kind == "paragraph" and _resumes(unfinished.lines[-1], block):
            unfinished.lines += block.lines
            block = unfinished
        else:
            joined.append(block)
            between += 1
            long = len(first.text.encode()) > 30 and (len(block.lines) > 1 or len(first.text) > 50)
            if not (block.kind in PROSE and (long or body.is_filled_by(first) or _is_prose(block))):
                section = block.kind == "heading" and first.size > 1.12 * body.size
                unfinished = None if section or between > _MOST_BETWEEN else unfinished
                continue
            if (
                unfinished
                and not _alike(first.size, unfinished.lines[-1].size)
                and not _alike(first.size, body.size)
            ):
                continue
        unfinished, between = None if SENTENCE_END.search(block.lines[-1].text) else block, 0
    return joined


def _resumes(last: Line, block: Block) -> bool:
    first = block.lines[0]
    if not _alike(last.size, first.size) or _NUMBERED.match(first.text):
        return False
    ends = _is_prose(block) or SENTENCE_END.search(block.lines[-1].text) is not None
    if first.text[0].islower() and (ends or len(first.text) > 30):
        return True
    turned = first.page > last.page or first.y > last.y + last.size
    full = last.right - last.left > 0.75 * (first.right - first.left) and len(last.text) > 15
    return turned and full and ends and not last.text.endswith(":")


def _document(blocks: list[Block], pages: int) -> Document:
    """A mark stands in the text for each page's start, until the text is final."""
    texts, turns = [], []
    page = 0
    # Korean lines break within words too. Some files tell those breaks from the others.
    tells_spaces = any(line.spaced for block in blocks for line in block.lines[:-1])
    for block in blocks:
        turns.append(max(block.lines[0].page - page, 0))
        page, parts = page + turns[-1], [block.lines[0].text]
        for above, line in pairwise(block.lines):
            if above.text[-1] in "-\u2010\xad" and above.text[-2:-1].isalnum():  # PDFium missed it
                parts[-1] = parts[-1][:-1] + _HYPHEN
            joint = parts[-1][-1] + line.text[0]
            in_word = tells_spaces and not above.spaced and _KOREAN.match(joint)
            glued = joint[0] == _HYPHEN or in_word or _UNSPACED.match(joint)
            parts += ["" if glued else " ", _PAGE_BREAK * (line.page - page), line.text]
            page = max(page, line.page)
        text = "".join(parts).translate(_LIGATURES)
        texts.append(_BULLET.sub("", text, 1) if block.kind == "item" else text)
    pieces = refined(zip((block.kind for block in blocks), _dehyphenated(texts), strict=True))
    starts, position = [0], 0
    for turn, (_, text) in zip(turns, pieces, strict=True):
        *before, _ = text.strip().split(_PAGE_BREAK)
        starts += [position] * turn + [position + at for at in accumulate(map(len, before))]
        position += length + 2 if (length := len(text.replace(_PAGE_BREAK, "").strip())) else 0
    plain = Document.of((kind, text.replace(_PAGE_BREAK, "")) for kind, text in pieces)
    starts += [len(plain.text)] * (pages - len(starts))
    return Document(plain.text, plain.blocks, tuple(starts))


def _dehyphenated(texts: list[str]) -> list[str]:
    """ "engi-neers" loses its hyphen and "nine-year" keeps it, as the other words suggest."""
    whole = " ".join(texts).lower()
    if _HYPHEN not in whole:
        return texts
    broken = [(head, tail) for head, _, tail in _BROKEN.findall(whole)]
    unbroken = _BROKEN.sub(" ", whole)
    words = set(re.findall(r"[^\W\d]+", unbroken))
    compounds = set(re.findall(r"\b([^\W\d]++)-(?=([^\W\d]+))", unbroken))
    hyphenates = any(head + tail in words for head, tail in broken)

    def mended(found: re.Match[str]) -> str:
        head, page_break, tail = found.groups()
        pair = head.lower(), tail.lower()
        keeps = (
            not head or not tail or (tail[0].isupper() and not head.isupper()) or pair in compounds
        )
        if not keeps and "".join(pair) not in words:
            known = sum(part in words and len(part) > 2 for part in pair)
            keeps = known >= (2 if hyphenates else 1)
        return f"{head}{'-' * keeps}{page_break}{tail}"

    return [_BROKEN.sub(mended, text) if _HYPHEN in text else text for text in texts]


def _alike(size: float, other: float, leeway: float = _ALIKE) -> bool:
    return abs(size - other) < leeway * max(size, other)


def _commonest[T](weighted: Iterable[tuple[T, int]], default: T) -> T:
    weights: Counter[T] = Counter()
    for value, weight in weighted:
        weights[value] += weight
    return max(weights, key=weights.__getitem__, default=default)
