"""Reading users' text files, and writing files that are never seen half-written."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import chardet

from prosefold.support.errors import UserError
from prosefold.support.limits import MOST_EXPANSION, MOST_LINE_CHARACTERS, MOST_WHOLE_BYTES

DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_BLOCK, _SAMPLED_BLOCKS = 1 << 18, 8
_LONG_ASCII = re.compile(rb"(?<![\0-\x7f])[\0-\x7f]{512,}")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes as a stream, decompressed if its name says that it is compressed."""
    if not path.exists():
        raise UserError(f"{path} does not exist; check the path")
    with path.open("rb") as raw:
        decompress = DECOMPRESSORS.get(path.suffix.lower())
        yield (
            io.BufferedReader(_Inflated(decompress(raw), raw, path), _BLOCK) if decompress else raw
        )


class _Inflated(io.RawIOBase):
    def __init__(self, file: BinaryIO, compressed: BinaryIO, path: Path) -> None:
        self.file, self.compressed, self.path = file, compressed, path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self.file.read(min(len(buffer), _BLOCK))
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise UserError(
                f"{self.path} cannot be read or decompressed ({error}); copy it again"
            ) from error
        check_expansion(self.path, self.file.tell(), self.compressed.tell())
        buffer[: len(data)] = data
        return len(data)


def check_expansion(path: Path, size: int, compressed: int) -> None:
    if size > max(MOST_WHOLE_BYTES, MOST_EXPANSION * compressed):
        raise UserError(
            f"{path} grows over {MOST_EXPANSION} times as it is decompressed, which text does not;"
            " if it is sound, save it uncompressed"
        )


def check_unpacked(archive: bytes, name: object, most: int, cure: str) -> None:
    """zipfile never unpacks a part past the size that the archive states for it."""
    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(archive)).infolist()) > most:
        raise UserError(f"{name} holds over {most:,} bytes once it is unpacked; {cure}")


def read_bytes(path: Path, most: int = MOST_WHOLE_BYTES) -> bytes:
    with opened(path) as file:
        return read_at_most(file, most, path)


def read_at_most(file: BinaryIO, most: int, name: object) -> bytes:
    if len(data := file.read(most + 1)) > most:
        raise UserError(f"{name} is over {most:,} bytes; split it up")
    return data


def read_text(path: Path, most: int = MOST_WHOLE_BYTES) -> str:
    return decode(read_bytes(path, most), path)


def decode(data: bytes, name: object) -> str:
    """Bytes in any usual encoding to text with plain line ends. `name` is for the message."""
    encoding = _encoding(_blocks(io.BytesIO(data)), name)
    with _as_text(io.BytesIO(data), encoding, name) as text:
        return text.read().removeprefix("\ufeff")


class TextFile:
    """Text of any size, to go through as often as is needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with opened(path) as file:
            blocks = _blocks(file)
            self.encoding = _encoding(blocks, path)
            for _ in blocks if path.suffix.lower() in DECOMPRESSORS else ():
                pass  # a damaged or endless archive is refused before any work is spent on it

    def __iter__(self) -> Iterator[str]:
        """Its lines, with their ends."""
        with self.reader() as text:
            lines = iter(partial(text.readline, MOST_LINE_CHARACTERS + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > MOST_LINE_CHARACTERS:
                    raise UserError(
                        f"{self.path}, line {number}: over {MOST_LINE_CHARACTERS:,} characters;"
                        " split it up"
                    )
                yield line.removeprefix("\ufeff")

    @contextmanager
    def reader(self) -> Iterator[TextIO]:
        with opened(self.path) as file, _as_text(file, self.encoding, self.path) as text:
            yield text


def sound(text: str) -> str:
    """JSON and command lines allow half an emoji, which no encoding or tokenizer takes."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, _BLOCK), b"")


def _encoding(blocks: Iterator[bytes], name: object) -> str:
    """ASCII tells nothing, so the sample leaves out long runs of it, in even numbers of bytes."""
    telling = (block for block in blocks if not block.isascii())
    sample = b"".join(chain([next(blocks, b"")], islice(telling, _SAMPLED_BLOCKS)))
    sample = _LONG_ASCII.sub(lambda run: run[0][: 128 + len(run[0]) % 2] + run[0][-128:], sample)
    encoding = chardet.detect(
        sample,
        max_bytes=max(len(sample), 1),
        prefer_superset=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
    )["encoding"]
    if not encoding:
        raise UserError(f"{name} is not readable text; save it as UTF-8")
    return encoding


@contextmanager
def _as_text(file: BinaryIO, encoding: str, name: object) -> Iterator[TextIO]:
    try:
        yield io.TextIOWrapper(file, encoding)
    except UnicodeDecodeError as error:
        raise UserError(f"{name} is not readable text; save it as UTF-8") from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with unfinished.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        if error.errno and not error.filename:  # a full disk names no file
            error.filename = str(path)
        raise
    finally:
        unfinished.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
