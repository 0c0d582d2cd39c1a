"""Making each row's outputs. Those that this very code has made are read back."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from prosefold.corpus.example import Example
from prosefold.lab.comparison.plan import Run, is_control, stages_of
from prosefold.lab.comparison.result import Curve
from prosefold.lab.training.cache import code_fingerprint
from prosefold.lab.training.corpus import file_fingerprint
from prosefold.lab.training.run_folder import RunFolder
from prosefold.recipes.schema import DiscriminatorStage, Recipe
from prosefold.runtime.folder import CONFIG_FILE, HUB, folder_of
from prosefold.runtime.model import Model
from prosefold.support.files import write_whole


@dataclass(frozen=True)
class Entry:
    """One row, under one seed."""

    name: str
    texts: list[str]
    weights: int | None = None
    decoding_seconds: float | None = None
    examples_seen: int | None = None
    training_seconds: float | None = None
    caveat: str | None = None  # about its training


@dataclass(frozen=True)
class Decoding:
    folder: Path
    examples: Sequence[Example]
    load: Callable[[str | Path], Model[Any]]

    def entry(self, name: str, model: str | Path, seed: int, say: Callable[[str], None]) -> Entry:
        sources = [example.source for example in self.examples]
        code = code_fingerprint("**/*.py", "bundled/essayist/*")
        key = hashlib.sha256(json.dumps([code, _identity(model), seed, sources]).encode())
        path = self.folder / f"{key.hexdigest()[:24]}.json"
        if not path.exists():
            say(f"decoding {len(sources):,} inputs with {name}")
            held = self.load(model)
            began = time.perf_counter()
            texts = [str(result) for result in held.stream(sources, seed=seed)]
            each = (time.perf_counter() - began) / len(texts)
            made = {"texts": texts, "weights": held.weights, "decoding_seconds": each}
            write_whole(path, json.dumps(made))
        return Entry(name, **json.loads(path.read_bytes()))

    def stage_entries(self, run: Run, say: Callable[[str], None]) -> list[Entry]:
        """For the end of each stage that trains the generator; for a control, only the last."""
        recipe, entries, seen, log = run.recipe, [], 0, run.folder.records()
        stages = [s for s in stages_of(recipe).items() if not isinstance(s[1], DiscriminatorStage)]
        for stage, settings in stages:
            last = [record for record in log if record["stage"] == stage][-1]
            seen += last["step"] * settings.batch
            is_last = stage == stages[-1][0]
            if is_last or not (is_control(recipe) or stage in run.of_first_seed):
                name = recipe.name if is_last else f"{recipe.name} after {stage}"
                entry = self.entry(name, run.folder.stage(stage), run.seed, say)
                entries.append(replace(entry, examples_seen=seen, training_seconds=last["seconds"]))
        entries[-1] = replace(entries[-1], caveat=run.folder.too_brief())
        return entries


def curve_of(recipe: Recipe, run: RunFolder) -> Curve:
    points: dict[str, list[tuple[int, float]]] = {"loss": [], "score": []}
    log, before = run.records(), 0
    for name, stage in stages_of(recipe).items():
        if isinstance(stage, DiscriminatorStage):
            continue
        records = [r for r in log if r["stage"] == name and r["event"] != "final"]
        for figure, line in points.items():
            line += [(before + r["step"] * stage.batch, r[figure]) for r in records if figure in r]
        before += records[-1]["step"] * stage.batch
    return Curve(loss=points["loss"], validation=points["score"])


def has_folder(model: str | Path) -> bool:
    return model != "essayist" and not str(model).startswith(HUB)


def _identity(model: str | Path) -> Any:
    """What decides a model's outputs. A stage that two runs share has one identity."""
    if not has_folder(model):
        return model
    folder = folder_of(model)
    config = json.loads((folder / CONFIG_FILE).read_bytes())
    config["recipe"] = config["recipe"]["model"]
    stored = [p for p in sorted(folder.glob("*.safetensors")) if p.stem != "checkpoint"]
    return config, list(map(file_fingerprint, stored))
