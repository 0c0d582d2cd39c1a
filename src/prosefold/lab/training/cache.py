"""Where prepared corpora are kept between runs. All of it can be made again."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from filelock import FileLock

_KEPT_DAYS = 14  # since an entry was last used
_PREPARING_CODE = ("corpus", "text", "graph", "summarize", "lab/codecs", "lab/backbones")


def cache_root() -> Path:
    """Only its owner may read it: it holds their texts."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "prosefold")
    root = Path(os.environ.get("PROSEFOLD_CACHE") or usual).expanduser() / "corpora"
    root.mkdir(0o700, parents=True, exist_ok=True)
    for entry in root.glob("corpus-*"):
        if entry.is_dir() and time.time() - entry.stat().st_mtime > _KEPT_DAYS * 86400:
            shutil.rmtree(entry, ignore_errors=True)
    return root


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
