"""A PDF's lines of text, each with its place and its type. pdf_layout.py makes them a document."""

import ctypes
import math
import re
import threading
import zlib
from bisect import bisect_left
from collections import Counter
from contextlib import closing
from functools import lru_cache
from typing import Any

import pypdfium2
from pypdfium2 import raw

from prosefold.documents.document import Document
from prosefold.documents.pdf_layout import Line, laid_out
from prosefold.documents.source import Source
from prosefold.documents.structure import FIXED_WIDTH_FONT, SUPERSCRIPTS
from prosefold.support.errors import UserError
from prosefold.support.limits import MOST_PAGES, MOST_PDF_STREAM_BYTES

_PDFIUM = threading.Lock()  # it must never run in two threads at once
_LINE = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?\ufffe?")
_MAYBE_RAISED = re.compile(r"(?<=[^\s\d(])\d{1,3}\b")
_MAYBE_LIGATURE = re.compile("[اأإآ]ل")
_BOLD_FONT = re.compile(r"bold|black|heavy|demi|medi\b|cmbx|sfbx|[-.]bd?$", re.IGNORECASE)
_STREAM = re.compile(rb"stream\r?\n")
_MOST_DEFLATION = 1032  # so a short stream cannot be past the limit
_FEW_BLANK_PAGES = 0.2


def read_pdf(source: Source) -> Document:
    _check_streams(source)
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(source.data)) as pdf:
            if len(pdf) > MOST_PAGES:
                raise UserError(f"{source.name} has over {MOST_PAGES:,} pages; split it up")
            pages, characters = [], 0
            for number in range(len(pdf)):
                with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
                    source.check_characters(characters := characters + text.count_chars())
                    pages.append(_Page(text, number).lines())
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise source.locked() if locked else source.damaged("PDF") from error
    _check_text(pages, source)
    return laid_out(pages)


def _check_streams(source: Source) -> None:
    """PDFium would unpack a page of any size. It never unpacks pictures or attachments for text."""
    data, end = source.data, 0
    while found := _STREAM.search(data, end):
        start, about = found.end(), data[max(end, found.start() - 1000) : found.start()]
        if (end := data.find(b"endstream", start) + len(b"endstream")) < start:
            return
        large = (end - start) * _MOST_DEFLATION > MOST_PDF_STREAM_BYTES
        unread = re.search(rb"/Image\b|/EmbeddedFile\b", about.rpartition(b" obj")[2])
        if large and not unread and _unpacks_past_limit(memoryview(data)[start:end]):
            raise UserError(
                f"{source.name} has a page of over {MOST_PDF_STREAM_BYTES:,} bytes once it is"
                " unpacked; print it to a new PDF"
            )


def _unpacks_past_limit(stream: memoryview) -> bool:
    unpacker, size, step = zlib.decompressobj(), 0, 1 << 12
    try:
        for start in range(0, len(stream), step):
            size += len(unpacker.decompress(stream[start : start + step]))
            if size > MOST_PDF_STREAM_BYTES or unpacker.eof:
                break
    except zlib.error:  # it is packed in another way
        pass
    return size > MOST_PDF_STREAM_BYTES


def _check_text(pages: list[list[Line]], source: Source) -> None:
    cure = "run it through text recognition (OCR) first"
    blank = sum(not any(len(line.text) > 4 for line in lines) for lines in pages)
    if blank == len(pages):
        raise UserError(f"{source.name} has no text, and is probably a scan; {cure}")
    sample = "".join(line.text for lines in pages[:: len(pages) // 5 + 1] for line in lines)
    if len(re.findall(r"[\x00-\x1f\ue000-\uf8ff\ufffd]", sample)) > len(sample) / 4:
        raise UserError(f"{source.name} has fonts that do not name their letters; {cure}")
    if blank > _FEW_BLANK_PAGES * len(pages):
        source.notes.append(f"{blank} of {len(pages)} pages have no text, and may be scans")


class _Page:
    """PDFium finds the lines. Asking it about every character would cost ten times as much."""

    def __init__(self, text: Any, number: int) -> None:
        self.handle, self.number = text.raw, number
        self.text = text.get_text_range(errors="replace")
        self.aligned = len(self.text) == text.count_chars()
        self.astral = [found.start() for found in re.finditer("[^\0-\uffff]", self.text)]
        self.matrix, self.font = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
        self.x, self.y = ctypes.c_double(), ctypes.c_double()

    def lines(self) -> list[Line]:
        """Those that run the page's way: a stamp in the margin, or a watermark, does not."""
        turned = [self._line(*found.span()) for found in _LINE.finditer(self.text)]
        ways: Counter[int] = Counter()
        for way, line in turned:
            ways[way] += len(line.text)
        usual = max(ways, key=ways.__getitem__, default=0)
        return [line for way, line in turned if way == usual]

    def _line(self, start: int, end: int) -> tuple[int, Line]:
        """Its angle in tens of degrees, and the line, placed as if it were level."""
        middle = (start + end - 1) // 2
        while self.text[middle].isspace():
            middle += 1
        first, last, inner = self._index(start), self._index(end - 1), self._index(middle)
        size = self._size(inner)
        if abs((other := self._size(first)) - size) > 0.5:  # a drop capital, or a raised mark
            size, inner = sorted([(size, inner), (other, first), (self._size(last), last)])[1]
            self._size(inner)
        angle = math.atan2(self.matrix.b, self.matrix.a)
        (one_end, _), (other_end, _) = self._place(first, angle), self._place(last, angle)
        left, right = sorted((one_end, other_end))
        style = self._style(inner)
        if style and not self._style(first) == self._style(last) == style:
            style = ""
        text = self._with_ligatures(self._with_raised_digits(start, end, size, angle), start)
        text = "• " * self._follows_symbol(start) + text
        y, spaced = self._place(inner, angle)[1], self.text[end : end + 1] == " "
        line = Line(text, self.number, left, right + size / 2, y, size, style, spaced)
        return round(math.degrees(angle) / 10) % 36, line

    def _follows_symbol(self, start: int) -> bool:
        """PDFium's text lacks a bullet whose font gives it no name, but has the space after it."""
        if self.aligned or self.text[start - 1 : start] != " ":
            return False
        return 0 < raw.FPDFText_GetUnicode(self.handle, self._index(start) - 2) < ord("\t")

    def _with_ligatures(self, text: str, start: int) -> str:
        """PDFium reverses Arabic's lam and alef where they are drawn as one sign."""

        def in_order(found: re.Match[str]) -> str:
            one, other = (self._place(self._index(start + found.start() + n), 0) for n in (0, 1))
            return found[0][::-1] if one == other else found[0]

        return text if text.isascii() else _MAYBE_LIGATURE.sub(in_order, text)

    def _with_raised_digits(self, start: int, end: int, size: float, angle: float) -> str:
        text = self.text[start:end]
        for found in _MAYBE_RAISED.finditer(text):
            digit, before = (self._index(start + found.start() - n) for n in (0, 1))
            if (
                self._size(digit) < 0.85 * size
                and self._place(digit, angle)[1] > self._place(before, angle)[1] + size / 6
            ):
                text = (
                    text[: found.start()] + found[0].translate(SUPERSCRIPTS) + text[found.end() :]
                )
        return text

    def _index(self, position: int) -> int:
        """PDFium's list of characters has some that its text lacks, and counts in UTF-16."""
        if self.aligned:
            return position
        return raw.FPDFText_GetCharIndexFromTextIndex(
            self.handle, position + bisect_left(self.astral, position)
        )

    def _size(self, index: int) -> float:
        raw.FPDFText_GetMatrix(self.handle, index, self.matrix)
        scale = math.hypot(self.matrix.c, self.matrix.d)
        return abs(raw.FPDFText_GetFontSize(self.handle, index)) * scale or 1.0

    def _place(self, index: int, angle: float) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self.handle, index, self.x, self.y)
        x, y, cos, sin = self.x.value, self.y.value, math.cos(angle), math.sin(angle)
        return x * cos + y * sin, y * cos - x * sin

    def _style(self, index: int) -> str:
        self.font.value = b""
        raw.FPDFText_GetFontInfo(self.handle, index, self.font, len(self.font), None)
        return _style_of(self.font.value)


@lru_cache(1024)
def _style_of(font: bytes) -> str:
    name = font.decode("latin-1")
    return "fixed" if FIXED_WIDTH_FONT.search(name) else "bold" if _BOLD_FONT.search(name) else ""
