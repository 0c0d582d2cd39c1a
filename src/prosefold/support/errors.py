"""The error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager

_TRAIN_EXTRA = {"matplotlib", "peft", "pyarrow", "torch", "transformers"}


class UserError(ValueError):
    """A mistake in the input or the options. The message is one line: the cause, then the cure."""


def check_format(stored: int, newest: int, name: object) -> None:
    """Refuses what was `stored` in a later format than this release knows."""
    if stored > newest:
        raise UserError(f"{name} was saved by a newer prosefold; upgrade to open it")


@contextmanager
def needs_train_extra(what: str) -> Iterator[None]:
    """Goes around imports. If the plain install lacks one, it says how to get it for `what`."""
    try:
        yield
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        if missing not in _TRAIN_EXTRA:
            raise
        cure = 'in prosefold\'s folder, run pip install ".[train]"'
        raise UserError(f"{what} needs {missing}, which is not installed; {cure}") from error
