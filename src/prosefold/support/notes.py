"""What users should know about how their input was read, though it stops nothing."""

import logging

_LOG = logging.getLogger("prosefold")


def note(message: str) -> None:
    """Python shows it on standard error, unless the program has set up its own logging."""
    _LOG.warning("%s", message)
