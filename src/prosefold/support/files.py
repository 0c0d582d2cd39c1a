"""Reading users' text files, and writing files that are never seen half-written."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import chardet

from prosefold.support.errors import UserError
from prosefold.support.limits import MOST_EXPANSION, MOST_LINE_CHARACTERS, MOST_WHOLE_BYTES
from prosefold.support.notes import note

DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_BLOCK, _SAMPLED_BLOCKS = 1 << 18, 8
_LONG_ASCII = re.compile(rb"(?<![\0-\x7f])[\0-\x7f]{512,}")
_NUMBER = re.compile(r"(?=[0-9]*[a-f])[0-9a-f]{16,}|([0-9]+)")
_SURE = 0.95  # chardet's confidence in an encoding that a file declares
STATED_ENCODING: ContextVar[str | None] = ContextVar("encoding", default=None)


@contextmanager
def stated_encoding(encoding: str | None) -> Iterator[None]:
    """Within it, text that is not Unicode is read in this encoding instead of a guessed one."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except LookupError as error:
        raise UserError(f"there is no encoding {encoding}; try utf-8, cp1252 or gb18030") from error
    token = STATED_ENCODING.set(encoding or STATED_ENCODING.get())
    try:
        yield
    finally:
        STATED_ENCODING.reset(token)


def format_of(path: Path) -> str:
    """Its suffix, under any of compression."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in DECOMPRESSORS else suffix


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
        if path.stat().st_size > most:
            raise _too_large(path, most)
        return read_at_most(file, most, path)


def read_at_most(file: BinaryIO, most: int, name: object) -> bytes:
    """In steps, since one read would first ask for `most` bytes of memory."""
    held = io.BytesIO()
    for block in _blocks(file):
        if held.write(block) and held.tell() > most:
            raise _too_large(name, most)
    return held.getvalue()


def _too_large(name: object, most: int) -> UserError:
    return UserError(f"{name} is over {most:,} bytes; split it up")


def read_text(path: Path, most: int = MOST_WHOLE_BYTES) -> str:
    return decode(read_bytes(path, most), path)


def decode(data: bytes, name: object, say: Callable[[str], None] | None = None) -> str:
    """Bytes in any usual encoding to text with plain line ends. `name` is for messages."""
    encoding = _encoding(_blocks(io.BytesIO(data)), name, say)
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


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """2 comes before 10. The digits of a hash are no number."""

    def padded(part: str) -> str:
        return _NUMBER.sub(lambda found: found[1].zfill(20) if found[1] else found[0], part)

    return sorted(paths, key=lambda path: (list(map(padded, path.parts)), path))


def sound(text: str) -> str:
    """JSON and command lines allow half an emoji, which no encoding or tokenizer takes."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, _BLOCK), b"")


def _encoding(
    blocks: Iterator[bytes], name: object, say: Callable[[str], None] | None = None
) -> str:
    """ASCII tells nothing, so the sample leaves out long runs of it, in even numbers of bytes."""
    telling = (block for block in blocks if not block.isascii())
    sample = b"".join(chain([next(blocks, b"")], islice(telling, _SAMPLED_BLOCKS)))
    sample = _LONG_ASCII.sub(lambda run: run[0][: 128 + len(run[0]) % 2] + run[0][-128:], sample)
    found = chardet.detect(
        sample,
        max_bytes=max(len(sample), 1),
        prefer_superset=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
    )
    guess, stated = found["encoding"], STATED_ENCODING.get()
    say = say or (lambda message: note(f"{name}: {message}"))
    if guess and guess.lower().startswith("utf"):
        return guess
    if stated and not (guess and sample.isascii()):
        if "\ufffd" in codecs.getincrementaldecoder(stated)("replace").decode(sample):
            say(f"some bytes are not {stated}, and are read as \ufffd")
        return stated
    if not guess:
        raise _not_text(name)
    if found["confidence"] < _SURE:
        say(f"the encoding is a guess, {guess}; if letters look wrong, state it with --encoding")
    return guess


@contextmanager
def _as_text(file: BinaryIO, encoding: str, name: object) -> Iterator[TextIO]:
    try:
        yield io.TextIOWrapper(file, encoding, "replace" if STATED_ENCODING.get() else "strict")
    except UnicodeError as error:
        raise _not_text(name) from error


def _not_text(name: object) -> UserError:
    return UserError(f"{name} is not readable text; save it as UTF-8, or state its --encoding")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is whole."""
    path = followed(path)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with successor(path, unfinished) as file:
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def followed(path: Path) -> Path:
    """The file to replace: where a link leads, and never a folder or a device."""
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if target.exists() and not target.is_file():
        raise UserError(f"cannot write {path}, which is not an ordinary file; choose another name")
    return target


@contextmanager
def successor(path: Path, unfinished: Path) -> Iterator[BinaryIO]:
    """The new file `unfinished`. If `path` exists, it lets in the same people from the start."""
    path.parent.mkdir(parents=True, exist_ok=True)
    earlier = path.stat() if path.exists() else None
    unfinished.unlink(missing_ok=True)
    opener = partial(os.open, mode=0o600 if earlier else 0o666)
    with blamed_on(path), open(unfinished, "xb", opener=opener) as file:
        if earlier and os.name == "posix":
            with suppress(OSError):  # not every user or file system can
                os.fchown(file.fileno(), earlier.st_uid if os.getuid() == 0 else -1, earlier.st_gid)
            with suppress(OSError):
                os.fchmod(file.fileno(), stat.S_IMODE(earlier.st_mode))
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """A full disk names no file."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
