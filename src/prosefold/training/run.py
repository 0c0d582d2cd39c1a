"""A whole run: from a recipe and a corpus to a finished model in its folder."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from prosefold.corpus.example import Example
from prosefold.corpus.splits import TrainingData
from prosefold.files import write_whole
from prosefold.memory import keep_freed_memory
from prosefold.models.folder import CONFIG_FILE
from prosefold.recipes.schema import Recipe
from prosefold.tasks.loading import open_model
from prosefold.tasks.model import Model
from prosefold.training.budget import Budget
from prosefold.training.card import model_card
from prosefold.training.first_model import Knowledge, adapted, first_model, with_all_topics
from prosefold.training.loop import Trainer
from prosefold.training.progress import Display
from prosefold.training.run_folder import RunFolder

_VALIDATIONS_A_MINUTE = 60  # rows; a short run must not spend its time on validation


def run_training(
    recipe: Recipe,
    data: TrainingData,
    run: RunFolder,
    budget: Budget,
    seed: int,
    given: Knowledge,
    device: torch.device,
    display: Display,
    started: float,
) -> Model:
    """The clock for `budget.minutes` has run since `started`."""
    recipe = adapted(recipe, given)
    identity = _identity(recipe, data, budget, seed, given)
    run.check(identity)
    if run.finished:
        display.say(f"{run.path} already holds this run, finished")
        return open_model(run.path, device)
    data = with_all_topics(recipe, data, display.say)
    resumed = (run.start / CONFIG_FILE).exists()
    model = (
        open_model(run.start, device)
        if resumed
        else first_model(recipe, data, seed, given, display.say)
    )

    with run.claimed(identity):
        if model.generator is not None:
            keep_freed_memory()
            model.generator.to(device)
            model.save(run.start)
            skipped = f"; skipped {data.skipped:,} with a blank side" if data.skipped else ""
            display.say(
                f"training {model.weights:,} weights on {device} with {len(data.training):,} pairs"
                f" ({len(data.validation):,} more are held out){skipped}"
            )
            size = recipe.validation_size
            if budget.minutes:
                size = min(size, max(16, int(_VALIDATIONS_A_MINUTE * budget.minutes)))
            validation = data.validation[:size]
            trainer = Trainer(model, data.training, validation, run, budget, seed, display, started)
            trainer.train(untrained=given.model is None)
        log = run.records() if run.log_path.exists() else []
        write_whole(run.path / "README.md", model_card(model, identity, log))
        model.save(run.path)
        run.checkpoint.unlink(missing_ok=True)
        shutil.rmtree(run.start, ignore_errors=True)
    display.say(f"the model is in {run.path}")
    return model


def _identity(
    recipe: Recipe, data: TrainingData, budget: Budget, seed: int, given: Knowledge
) -> dict[str, Any]:
    """Everything that decides a run's result, and so must be the same for it to resume."""
    generator = given.model and given.model.generator
    weights = generator and safetensors.torch.save(generator.state_dict())
    return {
        "recipe": recipe.model_dump(mode="json"),
        "data": {
            "training": len(data.training),
            "fingerprint": _fingerprint([*data.training, *data.validation]),
        },
        "budget": budget.model_dump(),
        "seed": seed,
        "from": hashlib.sha256(weights).hexdigest()[:16] if weights else None,
        "graph": given.graph and _file_fingerprint(given.graph),
        "vectors": given.vectors and _file_fingerprint(given.vectors),
    }


def _file_fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _fingerprint(examples: Sequence[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(f"{example.source}\0{example.target}\0".encode(errors="replace"))
    return digest.hexdigest()[:16]
