"""A run's folder: whose it is, and its log. The finished model lies at its top."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from prosefold.errors import UserError
from prosefold.files import write_whole
from prosefold.models.folder import CONFIG_FILE

FORMAT = 1  # of run.json and the checkpoint
RUN_FILE, _LOCK_FILE = "run.json", ".lock"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint = path / "checkpoint.safetensors"
        self.log_path = path / "metrics.jsonl"
        self.start = path / "stages" / ".start"  # the model as it began, with its vocabulary

    @property
    def finished(self) -> bool:
        return (self.path / CONFIG_FILE).exists()

    def stage(self, name: str) -> Path:
        return self.path / "stages" / name

    def check(self, identity: Mapping[str, Any]) -> None:
        """Refuses a folder that holds anything but the run that `identity` describes."""
        if not (self.path / RUN_FILE).exists():
            ours = (_LOCK_FILE, f".{RUN_FILE}")
            if self.path.exists() and (
                self.path.is_file() or any(not p.name.startswith(ours) for p in self.path.iterdir())
            ):
                raise UserError(f"{self.path} already holds something else; choose another --out")
            return
        try:
            stored = dict(json.loads((self.path / RUN_FILE).read_bytes()))
        except (ValueError, TypeError) as error:
            raise UserError(f"{self.path / RUN_FILE} is damaged; choose another --out") from error
        if difference := _first_difference(stored, {"format": FORMAT, **identity}):
            raise UserError(
                f"{self.path} holds another run ({difference}); choose another --out,"
                " or repeat that run's command to resume it"
            )

    @contextmanager
    def claimed(self, identity: Mapping[str, Any]) -> Iterator[None]:
        self.check(identity)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK_FILE).acquire(timeout=0)
        except Timeout as error:
            raise UserError(f"{self.path} is in use by a run; choose another --out") from error
        with lock:
            self.check(identity)
            for partial in self.path.rglob(".*.partial"):  # left by a kill during a save
                partial.unlink()
            write_whole(self.path / RUN_FILE, json.dumps({"format": FORMAT, **identity}, indent=2))
            yield

    def log(self, record: Mapping[str, Any]) -> None:
        with self.log_path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")

    def records(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.log_path.read_bytes().splitlines()]

    def rewind_log(self, size: int) -> None:
        """Forgets what was logged after the checkpoint, since those steps will be taken again."""
        self.log_path.touch()
        os.truncate(self.log_path, min(size, self.log_path.stat().st_size))


def _first_difference(stored: Any, wanted: Any, name: str = "") -> str | None:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        differences = (
            _first_difference(stored.get(key), wanted.get(key), f"{name}.{key}".lstrip("."))
            for key in wanted | stored
        )
        return next(filter(None, differences), None)
    return None if stored == wanted else f"its {name} is {stored!s:.40}, not {wanted!s:.40}"
