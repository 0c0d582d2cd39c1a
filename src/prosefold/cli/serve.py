"""`prosefold serve`."""

import os
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from prosefold.cli.options import shared_options


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model", dest="models", action="append", default=[], metavar="MODEL",
        help="a name or a folder; may be repeated (default: the bundled ones)",
    )  # fmt: skip
    add(
        "--host", default="127.0.0.1", metavar="ADDRESS",
        help="any but loopback needs a token in PROSEFOLD_TOKEN (default: %(default)s)",
    )  # fmt: skip
    add("--port", type=int, default=8000, help="0 takes a free one (default: %(default)s)")
    add("--rate", type=Path, metavar="FOLDER", help="a comparison, whose outputs people can rate")
    shared_options(parser)


def serve(**options: Any) -> None:
    from prosefold.web import server

    # The token is no option, because every user of a machine can read a command line.
    token = os.environ.get("PROSEFOLD_TOKEN", "").strip() or None
    with suppress(KeyboardInterrupt):  # the usual way to stop a server
        server.serve(token=token, **options)
