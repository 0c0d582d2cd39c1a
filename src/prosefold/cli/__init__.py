"""The `prosefold` command. It only calls the API."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from prosefold.cli.arguments import build_parser
from prosefold.support.errors import UserError
from prosefold.support.files import stated_encoding
from prosefold.support.memory import keep_few_kernels, keep_freed_memory
from prosefold.support.notes import notes_printed


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    options = vars(build_parser().parse_args(arguments))
    keep_freed_memory()
    keep_few_kernels()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    gc.set_threshold(50_000)  # or a tenth of importing torch goes on looking for cycles
    try:
        with notes_printed(), stated_encoding(options.pop("encoding", None)):
            options.pop("command")(**options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print("prosefold:", *str(error).split("\n"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        resumes = "the same command resumes a training run or a job with --out"
        print(f"prosefold: stopped; {resumes}", file=sys.stderr)
        return 130
    return 0
