"""The error that users are meant to see."""


class UserError(ValueError):
    """A mistake in the input or the options. The message is one line: the cause, then the cure."""


def check_format(stored: int, newest: int, name: object) -> None:
    """Refuses what was `stored` in a later format than this release knows."""
    if stored > newest:
        raise UserError(f"{name} was saved by a newer prosefold; upgrade to open it")
