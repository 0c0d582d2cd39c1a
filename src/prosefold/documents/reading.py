"""A file of any known format to a document."""

from dataclasses import dataclass

from prosefold.documents.document import Document
from prosefold.documents.plain import read_plain
from prosefold.documents.source import Source
from prosefold.support.errors import UserError

ENDINGS = (".txt",)


@dataclass(frozen=True)
class FileDocument(Document):
    name: str = ""
    notes: tuple[str, ...] = ()  # what the user should know about how it was read


def read_document(data: bytes, name: str, encoding: str | None = None) -> FileDocument:
    """`name` tells the format by its ending, and is never opened. Nothing is fetched or run."""
    source = Source(data, name)
    read = read_plain(source.text())
    if not read.text.strip():
        raise UserError(f"{name} is empty; give it an article")
    return FileDocument(read.text, read.blocks, read.pages, name, tuple(source.notes))
