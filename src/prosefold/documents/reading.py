"""A file of any known format to a document. A format's library loads only when it is needed."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from prosefold.documents.document import PROSE, Document
from prosefold.documents.plain import read_plain
from prosefold.documents.source import Source
from prosefold.support.errors import UserError
from prosefold.support.files import format_of, read_bytes, sound, stated_encoding
from prosefold.support.limits import MOST_ARTICLE_BYTES, MOST_FILE_BYTES

# The module NAME has the reader read_NAME.
_FORMATS = {
    ".pdf": "pdf",
    **dict.fromkeys([".docx", ".docm", ".dotx"], "word"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "web_page"),
    **dict.fromkeys([".md", ".markdown"], "markdown"),
    ".rtf": "rtf",
    ".eml": "mail",
    **dict.fromkeys([".txt", ".text"], "plain"),
}
ENDINGS = tuple(_FORMATS)
# Documents that cannot be read, and what to save each as.
UNREAD = {
    **dict.fromkeys([".doc", ".dot", ".odt", ".pages", ".wpd", ".wps"], ".docx"),
    **dict.fromkeys([".ppt", ".pptx", ".odp", ".epub", ".mobi", ".tex", ".ps", ".xps"], "PDF"),
    **dict.fromkeys([".msg", ".mbox", ".emlx"], ".eml"),
    **dict.fromkeys([".mht", ".mhtml", ".webarchive", ".ipynb"], ".html"),
}
# A file's first bytes outrank its name: a download or a pipe may have none, or a wrong one.
_OPENINGS = re.compile(
    rb"(?:\xef\xbb\xbf)?\s{0,200}(?:(?P<pdf>%PDF-\d)|(?P<rtf>\{\\rtf)"
    rb"|(?P<web_page>(?:<\?xml[^>]*>\s*)?(?i:<!doctype html|<html[\s>])))"
)
_MAIL_OPENING = re.compile(rb"(?:Received|Return-Path|Delivered-To|MIME-Version|Message-ID): ")
_OLD_OFFICE, _ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"


@dataclass(frozen=True)
class FileDocument(Document):
    name: str = ""
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    format: str = "plain"


def read_file(path: Path) -> FileDocument:
    if path.is_dir():
        raise UserError(f"{path} is a folder; give the files in it")
    most = MOST_ARTICLE_BYTES if _FORMATS.get(format_of(path)) == "plain" else MOST_FILE_BYTES
    return read_document(read_bytes(path, most), str(path))


def read_document(data: bytes, name: str, encoding: str | None = None) -> FileDocument:
    """`name` tells the format by its ending, and is never opened. Nothing is fetched or run."""
    source = Source(data, name)
    source.check_bytes(MOST_FILE_BYTES)
    kind = _format(source) if data else "plain"
    with stated_encoding(encoding):
        if kind == "plain":
            source.check_characters(len(text := source.text()))
            read = read_plain(text)
        else:
            read = getattr(import_module(f"prosefold.documents.{kind}"), f"read_{kind}")(source)
    source.check_characters(len(read.text))
    if not read.text.strip():
        raise UserError(
            f"{name} is empty; give it an article"
            if kind == "plain"
            else f"{name} has no text to summarize"
        )
    kinds = {block.kind for block in read.blocks}
    if kind != "plain" and kinds.isdisjoint(PROSE) and kinds != {"heading"}:  # a note may be terse
        raise UserError(f"{name} has no sentences to summarize, only tables, labels or the like")
    return FileDocument(sound(read.text), read.blocks, read.pages, name, tuple(source.notes), kind)


def _format(source: Source) -> str:
    data, name, ending = source.data, source.name, format_of(Path(source.name))
    named = _FORMATS.get(ending)
    if opening := _OPENINGS.match(data):
        return str(opening.lastgroup)
    if data.startswith(_ZIP) and b"word/" in data:
        return "word"
    if data.startswith(_OLD_OFFICE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise source.locked()
    if ending in (".doc", ".dot") or (data.startswith(_OLD_OFFICE) and named == "word"):
        raise UserError(f"{name} is in Word's old .doc format; save it as .docx")
    if ending in UNREAD:
        raise UserError(f"{name}: {ending} files are not read; save it as {UNREAD[ending]}")
    if named:
        return named
    binary = b"\0\0\0" in data[:1024] and not data.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff"))
    if binary or data.startswith((_ZIP, b"\xff\xd8\xff", b"<?xml")):
        raise UserError(
            f"{name} is in no known format; give PDF, Word, HTML, Markdown, RTF, .eml or text"
        )
    return "mail" if _MAIL_OPENING.match(data) else "plain"
