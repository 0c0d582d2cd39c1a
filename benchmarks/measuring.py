"""Each measurement is a process of its own, so that its peak memory is too."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent

Rows = Iterator[dict]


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


def row(work: str, ours: dict, peer: dict | None = None, target: float | None = None) -> dict:
    found = {"work": work, "seconds": ours["seconds"], "megabytes": ours.get("megabytes")}
    if "floor" in ours:
        found["times_the_floor"] = ours["seconds"] / ours["floor"]
    if peer:
        found |= {"peer_seconds": peer["seconds"], "peer_megabytes": peer.get("megabytes")}
        found |= {"ratio": peer["seconds"] / ours["seconds"], "target": target}
    return found


def job(name: str, *arguments: object) -> dict:
    return measure(HERE / "jobs.py", name, *arguments)
