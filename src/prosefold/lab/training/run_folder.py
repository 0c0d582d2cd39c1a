"""A run's folder: whose it is, and its log. The finished model lies at its top."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prosefold.lab.training.checkpoint import load_checkpoint, save_checkpoint
from prosefold.recipes.schema import Recipe
from prosefold.runtime.folder import CONFIG_FILE, Config, save_config
from prosefold.support.errors import UserError, check_format
from prosefold.support.files import write_whole
from prosefold.support.locks import take_lock

FORMAT = 2  # of run.json and the checkpoint; 1 differs only in its recipes' defaults
RUN_FILE, _LOCK_FILE = "run.json", ".lock"
_CHECKPOINT_FILE = "checkpoint.safetensors"
_HANDFUL = 20  # steps


@dataclass(frozen=True)
class HeadStart:
    """Another run's first stages, which are this run's too."""

    run: RunFolder
    stages: tuple[str, ...]
    with_critic: bool


class RunFolder:
    def __init__(self, path: Path, keeps_stages: bool = False) -> None:
        """If it `keeps_stages`, another run can go on from the end of any."""
        self.path, self.keeps_stages = path, keeps_stages
        self.checkpoint = path / _CHECKPOINT_FILE
        self.log_path = path / "metrics.jsonl"
        self.start = path / "stages" / ".start"  # the model as it began, with its vocabulary

    @property
    def finished(self) -> bool:
        return (self.path / CONFIG_FILE).exists()

    @property
    def holds_former_summarizer(self) -> bool:
        """Release 0.2 trained what is now `rewriter` under the name `summarizer`."""
        return self._says(b'"name": "summarizer"') and self._says(b'"kind": "cue-pointer"')

    @property
    def has_former_defaults(self) -> bool:
        """Release 0.2 began it."""
        return self._says(b'"format": 1,')

    def _says(self, text: bytes) -> bool:
        return (self.path / RUN_FILE).is_file() and text in (self.path / RUN_FILE).read_bytes()

    def stage(self, name: str) -> Path:
        return self.path / "stages" / name

    def stage_checkpoint(self, name: str) -> Path:
        return self.stage(name) / _CHECKPOINT_FILE

    def adopt(self, start: HeadStart, recipe: Recipe) -> None:
        for name in start.stages:
            shutil.copytree(start.run.stage(name), self.stage(name), dirs_exist_ok=True)
            config = Config.model_validate_json((self.stage(name) / CONFIG_FILE).read_bytes())
            save_config(self.stage(name), config.changed(recipe=recipe))
        shutil.copyfile(start.run.log_path, self.log_path)
        position, groups = load_checkpoint(self.stage_checkpoint(start.stages[-1]))
        if not start.with_critic:
            groups.pop("critic", None)
        save_checkpoint(self.checkpoint, position, groups)

    def tidy(self) -> None:
        """Removes what only an unfinished run needs."""
        self.checkpoint.unlink(missing_ok=True)
        shutil.rmtree(self.start, ignore_errors=True)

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
            check_format(stored.pop("format"), FORMAT, self.path)
            # Fields that its release did not have yet take their defaults.
            stored["recipe"] = Recipe.model_validate(stored["recipe"]).model_dump(mode="json")
        except UserError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            raise UserError(f"{self.path / RUN_FILE} is damaged; choose another --out") from error
        if difference := _first_difference(stored, identity):
            raise UserError(
                f"{self.path} holds another run ({difference}); choose another --out,"
                " or repeat that run's command to resume it"
            )

    @contextmanager
    def claimed(self, identity: Mapping[str, Any]) -> Iterator[None]:
        self.check(identity)
        with locked(self.path):
            self.check(identity)
            for partial in self.path.rglob(".*.partial"):  # left by a kill during a save
                partial.unlink()
            if not (path := self.path / RUN_FILE).exists():
                write_whole(path, json.dumps({"format": FORMAT, **identity}, indent=2))
            yield

    def log(self, record: Mapping[str, Any]) -> None:
        with self.log_path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")

    def records(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.log_path.read_bytes().splitlines()]

    def too_brief(self) -> str | None:
        """Names the stages that ended after a handful of steps, if any did."""
        steps = {r["stage"]: r["step"] for r in self.records() if r["event"] == "training"}
        brief = [f"{count} in {stage}" for stage, count in steps.items() if count < _HANDFUL]
        return f"took too few steps to learn much ({', '.join(brief)})" if brief else None

    def rewind_log(self, size: int) -> None:
        """Forgets what was logged after the checkpoint, since those steps will be taken again."""
        self.log_path.touch()
        os.truncate(self.log_path, min(size, self.log_path.stat().st_size))


def locked(folder: Path) -> AbstractContextManager[object]:
    folder.mkdir(parents=True, exist_ok=True)
    return take_lock(folder / _LOCK_FILE, f"{folder} is in use by a run; choose another --out")


def _first_difference(stored: Any, wanted: Any, name: str = "") -> str | None:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        differences = (
            _first_difference(stored.get(key), wanted.get(key), f"{name}.{key}".lstrip("."))
            for key in wanted | stored
        )
        return next(filter(None, differences), None)
    return None if stored == wanted else f"its {name} is {stored!s:.40}, not {wanted!s:.40}"
