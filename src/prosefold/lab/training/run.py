"""A whole run: from a recipe and a corpus to a finished model in its folder."""

import hashlib
from contextlib import ExitStack
from typing import Any

import safetensors.torch
import torch

from prosefold.lab import parallel
from prosefold.lab.engines.opening import open_for_training
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.training.budget import Budget
from prosefold.lab.training.card import model_card
from prosefold.lab.training.corpus import Corpus, file_fingerprint
from prosefold.lab.training.first_model import Knowledge, first_model
from prosefold.lab.training.loop import Trainer
from prosefold.lab.training.order import TrainingSet
from prosefold.lab.training.progress import Display
from prosefold.lab.training.run_folder import RunFolder
from prosefold.recipes.model_settings import LeadSettings
from prosefold.recipes.schema import Recipe
from prosefold.runtime.folder import Config
from prosefold.summarize.lead import Lead
from prosefold.support.files import write_whole
from prosefold.support.memory import keep_few_kernels, keep_freed_memory

_VALIDATIONS_A_MINUTE = 60  # rows; a short run must not spend its time on validation


def run_training(
    recipe: Recipe,
    corpus: Corpus,
    run: RunFolder,
    budget: Budget,
    seed: int,
    given: Knowledge,
    device: torch.device,
    display: Display,
    started: float,
) -> None:
    """The clock for `budget.minutes` has run since `started`."""
    identity = _identity(recipe, corpus, budget, seed, given)
    with ExitStack() as claim:
        with parallel.leader_first():
            run.check(identity)
            if run.finished:
                display.say(f"{run.path} already holds this run, finished")
                run.tidy()
                return
            if isinstance(recipe.model, LeadSettings):
                model: Lead | Trainable[Any] = Lead(Config(recipe=recipe, search=recipe.search))
            elif run.checkpoint.exists():
                model = open_for_training(run.start)
            else:
                model = first_model(recipe, corpus, seed, given, display.say)
            if parallel.leads():
                claim.enter_context(run.claimed(identity))
                if not run.checkpoint.exists():
                    model.save(run.start)
                    if given.earlier:
                        run.adopt(given.earlier, recipe)

        if isinstance(model, Trainable):
            keep_freed_memory()
            keep_few_kernels()
            model.generator.to(device)
            skipped = f"; skipped {corpus.skipped:,} with a blank side" if corpus.skipped else ""
            display.say(
                f"training {model.weights:,} weights on {device} with {len(corpus.training):,}"
                f" pairs ({len(corpus.validation):,} more are held out){skipped}"
            )
            size = recipe.validation_size
            if budget.minutes:
                size = min(size, max(16, int(_VALIDATIONS_A_MINUTE * budget.minutes)))
            data = TrainingSet(corpus.encoded(model, run.start), model.generator)
            validation = corpus.validation[:size]
            trainer = Trainer(model, data, validation, run, budget, seed, display, started)
            trainer.train(untrained=given.model is None)
        with parallel.leader_first():
            if parallel.leads():
                log = run.records() if run.log_path.exists() else []
                write_whole(run.path / "README.md", model_card(model, identity, log))
                model.save(run.path)
                run.tidy()
    display.say(f"the model is in {run.path}")


def _identity(
    recipe: Recipe, corpus: Corpus, budget: Budget, seed: int, given: Knowledge
) -> dict[str, Any]:
    """Everything that decides a run's result, and so must be the same for it to resume."""
    weights = given.model and safetensors.torch.save(given.model.generator.state_dict())
    return {
        "recipe": recipe.model_dump(mode="json"),
        "data": {"training": corpus.rows, "fingerprint": corpus.fingerprint},
        "budget": budget.model_dump(),
        "seed": seed,
        "from": hashlib.sha256(weights).hexdigest()[:16] if weights else None,
        "graph": given.graph and file_fingerprint(given.graph),
        "vectors": given.vectors and file_fingerprint(given.vectors),
        "processes": parallel.count() if parallel.count() > 1 else None,
    }
