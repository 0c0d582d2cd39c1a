"""Each measurement is a process of its own, so that its peak memory is too."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


def measure(*arguments: object, python: str = sys.executable, **options: Any) -> dict[str, Any]:
    """Runs Python. Gives its wall `seconds` and `megabytes`, and any JSON that it printed last."""
    start, command = time.perf_counter(), [python, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        last = b""
        for last in process.stdout:  # noqa: B007
            pass
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status:
        raise SystemExit(f"this failed: {' '.join(command)}")
    found = {
        "seconds": time.perf_counter() - start,
        "processor_seconds": usage.ru_utime + usage.ru_stime,
        "megabytes": usage.ru_maxrss / 1024,
    }
    return found | (json.loads(last) if last.startswith((b'{"seconds', b'{"workload')) else {})
