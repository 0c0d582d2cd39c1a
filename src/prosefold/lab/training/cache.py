"""Where prepared corpora are kept, for one run or between runs. All of it can be made again."""

import hashlib
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from prosefold.support.cache import cache_folder, made_once

PACKAGE = Path(__file__).parents[2]
_KEPT_DAYS = 14  # since an entry was last used
_PASSING = "prosefold-corpus-"
_PREPARING_CODE = (
    "corpus/*.py", "documents/*.py", "text/*.py", "graph/*.py", "summarize/*.py", "lab/codecs/*.py",
    "lab/backbones/*.py", "lab/training/corpus.py", "lab/training/shards.py",
)  # fmt: skip


def cache_root() -> Path:
    """Only its owner may read it: it holds their texts."""
    (root := cache_folder("corpora")).mkdir(0o700, parents=True, exist_ok=True)
    return root


@contextmanager
def passing_folder() -> Iterator[Path]:
    """A folder for one run. Its lock tells `sweep` whether that run still lives."""
    folder = Path(tempfile.gettempdir(), _PASSING + uuid.uuid4().hex)
    try:
        with FileLock(f"{folder}.lock"):
            folder.mkdir(0o700)
            yield folder
    finally:
        _remove(folder)


def sweep() -> None:
    """Removes the cache's old entries, and the passing folders of runs that were killed."""
    for entry in cache_folder("corpora").glob("corpus-*"):
        with suppress(OSError):  # another run was quicker
            if entry.is_dir() and time.time() - entry.stat().st_mtime > _KEPT_DAYS * 86400:
                _remove(entry)
    for folder in filter(Path.is_dir, Path(tempfile.gettempdir()).glob(f"{_PASSING}*")):
        with suppress(OSError):  # it is in use, or another user's
            FileLock(f"{folder}.lock").acquire(timeout=0).lock.release()
            _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    Path(f"{folder}.lock").unlink(missing_ok=True)


def cached(parent: Path, name: str, key: object, make: Callable[[Path], None]) -> Path:
    """The folder for `key`, which `make` fills once. What other code prepared is never reused."""
    digest = hashlib.sha256(repr((key, code_fingerprint(*_PREPARING_CODE))).encode()).hexdigest()
    os.utime(folder := made_once(parent / f"{name}-{digest[:24]}", make))
    return folder


@cache
def code_fingerprint(*patterns: str) -> str:
    """Of the package's files that match."""
    files = (path for pattern in patterns for path in sorted(PACKAGE.glob(pattern)))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
