"""Keeping two processes from working in one folder."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from prosefold.support.errors import UserError


def take_lock(path: Path, refusal: str) -> AbstractContextManager[object]:
    """It never waits. The lock is free again after `with`, or when the process dies."""
    try:
        return FileLock(path).acquire(timeout=0)
    except Timeout as error:
        raise UserError(refusal) from error
