"""Rich Text Format."""

import re

from striprtf.striprtf import rtf_to_text

from prosefold.documents.document import Document
from prosefold.documents.source import Source
from prosefold.documents.structure import Piece, assemble, table_row
from prosefold.support.errors import UserError
from prosefold.support.files import decode
from prosefold.support.limits import MOST_ARTICLE_BYTES

_PICTURE_DATA = re.compile(rb"[0-9a-fA-F]{64}[0-9a-fA-F\r\n]*")  # striprtf is slow to skip it
_UNSEEN = re.compile(r"(?<!\\)\\(?:deleted|v)(?![a-z0-9])")  # struck by a reviewer, or hidden
_BULLET = re.compile(r"\{\\(?:listtext|pntext)\b")


def read_rtf(source: Source) -> Document:
    data = _PICTURE_DATA.sub(b"", source.data)
    if len(data) > MOST_ARTICLE_BYTES:
        raise UserError(f"{source.name} is over {MOST_ARTICLE_BYTES:,} bytes of text; split it up")
    binary = re.search(rb"\\bin\d", data)
    rtf = data.decode("latin-1") if binary else decode(data, source.name, source.notes.append)
    if not rtf.lstrip().startswith("{\\rtf"):
        raise source.damaged("RTF")
    # \* has striprtf skip the rest of a group. It would put each link's address into the text.
    rtf = _BULLET.sub(lambda _: "\\bullet  {\\*", _UNSEEN.sub(lambda _: "\\*", rtf))
    rtf = re.sub(r"(\\fldinst\b[^\"]{0,200}?)HYPERLINK", r"\1", rtf)
    try:
        text = rtf_to_text(rtf, errors="replace")
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise source.damaged("RTF") from error
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # \u gives halves
    return assemble(piece for line in text.splitlines() for piece in _pieces(line))


def _pieces(line: str) -> list[Piece]:
    return table_row(line.split("|")) if line.rstrip().endswith("|") else [("paragraph", line)]
