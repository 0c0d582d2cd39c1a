"""A whole run: from a recipe and a corpus to a finished model in its folder."""

import hashlib
import shutil
from collections.abc import Sequence
from typing import Any

import safetensors.torch
import torch

from prosefold.batching.article_codec import ArticleCodec
from prosefold.corpus.example import Example
from prosefold.corpus.splits import TrainingData
from prosefold.devices import keep_freed_memory
from prosefold.errors import UserError
from prosefold.files import write_whole
from prosefold.models.folder import CONFIG_FILE, Config, build_generator
from prosefold.recipes.schema import ArticleSettings, Recipe
from prosefold.tasks.loading import model_of, open_model
from prosefold.tasks.model import Model
from prosefold.training.budget import Budget
from prosefold.training.card import model_card
from prosefold.training.loop import Trainer
from prosefold.training.progress import Display
from prosefold.training.run_folder import RunFolder

_FINE_TUNING_RATE = 0.25  # of the recipe's
_VALIDATIONS_A_MINUTE = 60  # rows; a short run must not spend its time on validation


def run_training(
    recipe: Recipe,
    data: TrainingData,
    run: RunFolder,
    budget: Budget,
    seed: int,
    origin: Model | None,
    device: torch.device,
    display: Display,
    started: float,
) -> Model:
    """`origin` is a model to fine-tune. The clock for `budget.minutes` has run since `started`."""
    if origin is not None:
        recipe = _for_fine_tuning(recipe, origin)
    identity = _identity(recipe, data, budget, seed, origin)
    run.check(identity)
    if run.finished:
        display.say(f"{run.path} already holds this run, finished")
        return open_model(run.path, device)
    resumed = (run.start / CONFIG_FILE).exists()
    model = open_model(run.start, device) if resumed else _first_model(recipe, data, seed, origin)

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
            Trainer(model, data.training, validation, run, budget, seed, display, started).train()
        log = run.records() if run.log_path.exists() else []
        write_whole(run.path / "README.md", model_card(model, identity, log))
        model.save(run.path)
        run.checkpoint.unlink(missing_ok=True)
        shutil.rmtree(run.start, ignore_errors=True)
    display.say(f"the model is in {run.path}")
    return model


def _first_model(recipe: Recipe, data: TrainingData, seed: int, origin: Model | None) -> Model:
    config = Config(recipe=recipe, search=recipe.search)
    if not isinstance(recipe.model, ArticleSettings):
        return model_of(config, None)
    torch.manual_seed(seed)
    if origin is not None and origin.generator is not None:
        config = origin.config.changed(recipe=recipe, search=recipe.search)
        generator = build_generator(recipe.model, origin.generator.codec)
        generator.load_state_dict(origin.generator.state_dict())
    else:
        generator = build_generator(recipe.model, ArticleCodec.fit(recipe.model, data.training))
    names = [name for name, _ in generator.named_parameters()]
    for name, stage in recipe.stages.items():
        if unknown := set(stage.losses) - set(generator.extra_losses):
            known = ", ".join(generator.extra_losses)
            raise UserError(f"stage {name}: there is no loss {min(unknown)}; the model has {known}")
        if unknown := {part for part in stage.frozen if not any(n.startswith(part) for n in names)}:
            raise UserError(f"stage {name}: the model has no weights {min(unknown)} to freeze")
    model = model_of(config, generator)
    model.fit_to(data.training)
    return model


def _for_fine_tuning(recipe: Recipe, origin: Model) -> Recipe:
    """The model stays as it is, with its vocabulary, and the stages take smaller steps."""
    theirs = origin.config.recipe
    if theirs.model.kind != recipe.model.kind:
        raise UserError(
            f"that model cannot be trained as {recipe.name}; use the recipe {theirs.name}"
        )
    stages = {
        name: stage.changed(learning_rate=_FINE_TUNING_RATE * stage.learning_rate)
        for name, stage in recipe.stages.items()
    }
    return recipe.changed(model=theirs.model, stages=stages)


def _identity(
    recipe: Recipe, data: TrainingData, budget: Budget, seed: int, origin: Model | None
) -> dict[str, Any]:
    """Everything that decides a run's result, and so must be the same for it to resume."""
    weights = origin and origin.generator and safetensors.torch.save(origin.generator.state_dict())
    return {
        "recipe": recipe.model_dump(mode="json"),
        "data": {
            "training": len(data.training),
            "fingerprint": _fingerprint([*data.training, *data.validation]),
        },
        "budget": budget.model_dump(),
        "seed": seed,
        "from": hashlib.sha256(weights).hexdigest()[:16] if weights else None,
    }


def _fingerprint(examples: Sequence[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(f"{example.source}\0{example.target}\0".encode(errors="replace"))
    return digest.hexdigest()[:16]
