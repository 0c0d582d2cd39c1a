"""Reading users' text files, and writing files that are never seen half-written."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import chardet

from prosefold.errors import UserError

DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes as a stream, decompressed if its name says that it is compressed."""
    if not path.exists():
        raise UserError(f"{path} does not exist; check the path")
    with DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as file:
        try:
            yield file
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise UserError(
                f"{path} cannot be read or decompressed ({error}); copy it again"
            ) from error


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def decode(data: bytes, name: object) -> str:
    """Bytes in any usual encoding to text with plain line ends. `name` is for the message."""
    encoding = chardet.detect(
        data,
        max_bytes=max(len(data), 1),
        prefer_superset=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
    )["encoding"]
    try:
        text = data.decode(encoding) if encoding else None
    except UnicodeDecodeError:
        text = None
    if text is None:
        raise UserError(f"{name} is not readable text; save it as UTF-8")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
