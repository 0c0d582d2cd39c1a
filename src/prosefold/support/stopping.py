"""Ending work on another thread, between two of its steps."""

import threading
from contextvars import ContextVar

STOP: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Stopped(BaseException):
    """Like KeyboardInterrupt, it is no fault of the work, so handlers of errors let it by."""


def stop_if_asked() -> None:
    if (asked := STOP.get()) and asked.is_set():
        raise Stopped
