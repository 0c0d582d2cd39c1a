"""Where what can be made again is kept between runs."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock


def cache_folder(kind: str) -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "prosefold")
    return Path(os.environ.get("PROSEFOLD_CACHE") or usual).expanduser() / kind


def made_once(folder: Path, make: Callable[[Path], None]) -> Path:
    """Unless `folder` is there, `make` fills it. It appears only whole, and others wait for it."""
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    unfinished = folder.with_name(f"{folder.name}.partial")
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            try:
                make(unfinished)
                unfinished.rename(folder)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
    return folder
