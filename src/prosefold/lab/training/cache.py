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

_KEPT_DAYS = 14  # since an entry was last used
_PASSING = "prosefold-corpus-"
_PREPARING_CODE = ("corpus", "text", "graph", "summarize", "lab/codecs", "lab/backbones")


def cache_root() -> Path:
    """Only its owner may read it: it holds their texts."""
    _root().mkdir(0o700, parents=True, exist_ok=True)
    return _root()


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
    for entry in _root().glob("corpus-*"):
        with suppress(OSError):  # another run was quicker
            if entry.is_dir() and time.time() - entry.stat().st_mtime > _KEPT_DAYS * 86400:
                _remove(entry)
    for folder in filter(Path.is_dir, Path(tempfile.gettempdir()).glob(f"{_PASSING}*")):
        with suppress(OSError):  # it is in use, or another user's
            FileLock(f"{folder}.lock").acquire(timeout=0).lock.release()
            _remove(folder)


def _root() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "prosefold")
    return Path(os.environ.get("PROSEFOLD_CACHE") or usual).expanduser() / "corpora"


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    Path(f"{folder}.lock").unlink(missing_ok=True)


def cached(parent: Path, name: str, key: object, make: Callable[[Path], None]) -> Path:
    """The folder for `key`. If it is not there yet, `make` fills it; it appears only whole."""
    digest = hashlib.sha256(repr((key, _code_fingerprint())).encode()).hexdigest()[:24]
    folder, unfinished = parent / f"{name}-{digest}", parent / f"{name}-{digest}.partial"
    with FileLock(parent / f"{name}-{digest}.lock"):
        if not folder.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            try:
                make(unfinished)
                unfinished.rename(folder)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
        os.utime(folder)
    return folder


@cache
def _code_fingerprint() -> str:
    """What other code prepared is never reused."""
    package = Path(__file__).parents[2]
    files = [path for part in _PREPARING_CODE for path in sorted((package / part).glob("*.py"))]
    files += [Path(__file__).with_name(name) for name in ("corpus.py", "shards.py")]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
