"""The error that users are meant to see."""


class UserError(ValueError):
    """A mistake in the input or the options. The message is one line: the cause, then the cure."""
