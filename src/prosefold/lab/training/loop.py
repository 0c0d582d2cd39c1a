"""The one training loop. It alone steps, validates and saves."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from prosefold.corpus.example import Example
from prosefold.lab import parallel
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.devices import mixed_precision
from prosefold.lab.engines.storage import stored_weights
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.layers.critic import build_critic
from prosefold.lab.training import checkpoint
from prosefold.lab.training.budget import Allowance, Budget, rate_factor
from prosefold.lab.training.cycles import Cycle, Players, cycle_for, judge_for
from prosefold.lab.training.order import TrainingSet
from prosefold.lab.training.progress import Display, describe
from prosefold.lab.training.run_folder import RunFolder
from prosefold.lab.training.updates import Updater
from prosefold.lab.training.validation import tune, validate
from prosefold.recipes.schema import DiscriminatorStage, Stage

SAVE_SECONDS = 30
_LOG_STEPS, _WEIGHED_STEPS = 20, 100
_MOST_CHECKS = 10
_GLANCE, _JUDGED = 32, 64  # validation rows for random weights, and for the critic


class Trainer:
    def __init__(
        self,
        model: Trainable[Any],
        data: TrainingSet,
        validation: Sequence[Example],
        run: RunFolder,
        budget: Budget,
        seed: int,
        display: Display,
        started: float,
    ) -> None:
        self.model, self.generator, self.recipe = model, model.generator, model.config.recipe
        self.validation, self.run, self.budget = validation, run, budget
        self.seed, self.display, self.started = seed, display, started
        self.data = data
        self.stages = {name: stage for name, stage in self.recipe.stages.items() if stage.share}
        self.networks: dict[str, nn.Module] = {"generator": self.generator}
        critic = None
        if self.recipe.critic:
            self._reseed()
            critic = build_critic(self.recipe.critic, self.generator.size).to(self.generator.device)
            self.networks["critic"] = critic
        self.players = Players(self.generator, critic, model.config.search.max_tokens)
        self.optimizers: dict[str, Optimizer] = {}
        self.position = checkpoint.Position()
        self.best_weights: checkpoint.Tensors = {}

    def train(self, untrained: bool) -> None:
        """Runs or resumes all the stages. Leaves the best weights in the model, and tunes it."""
        stored = self._resume()
        if not self.best_weights:
            # A glance shows that random weights write nothing, and the steps can start at once.
            self._validate("start", self.validation[: _GLANCE if untrained else None])
            if untrained:
                self.position.best = {}
                self.position.validation_seconds *= max(1, len(self.validation) / _GLANCE / 4)
        for name in list(self.stages)[self.position.stage :]:
            self._run_stage(name, stored)
            stored = {}
        self.generator.load_state_dict(self.best_weights)
        self.generator.eval()
        with self._precision():
            figures = tune(
                self.model, self.validation, self.position.best, self._has_time_to_validate
            )
        self.display.say(f"kept the weights from {self.position.best_at}: {describe(figures)}")
        self._log("final", self.position.best_at, figures)
        if parallel.leads() and (brief := self.run.too_brief()):
            self.display.say(f"warning: this run {brief}")
        if not figures["words"]:
            self.display.say("warning: the model writes nothing in validation")
        elif figures.get("distinct") == 100 / len(self.validation) < 100:
            self.display.say("warning: the model writes the same text for every validation row")

    def _run_stage(self, name: str, stored: dict[str, checkpoint.Tensors]) -> None:
        stage, at = self.stages[name], self.position
        allowance = self._allowance(stage)
        cycle = cycle_for(stage, self.players, self.data.examples)
        updater = Updater(stage, self.players, self.recipe.critic)
        self.optimizers = updater.optimizers
        for network, optimizer in self.optimizers.items():
            checkpoint.restore_optimizer(optimizer, stored.get(f"{network}-optimizer", {}))

        recent: dict[str, list[float]] = defaultdict(list)
        saved = time.monotonic()
        used = parallel.agreed(allowance.used(at.step, at.stage_seconds))
        while used < 1:
            began = time.monotonic()
            for figure, value in self._step(updater, cycle, used).items():
                recent[figure].append(value)
            at.step += 1
            at.stage_seconds += time.monotonic() - began
            due = time.monotonic() - saved > SAVE_SECONDS
            used, due = parallel.agreed((allowance.used(at.step, at.stage_seconds), due))
            means = {figure: fmean(values) for figure, values in recent.items()}
            self.display.advance(f"{name}, step {at.step}", used, at.stage_seconds, means)
            if at.step % _LOG_STEPS == 0 or used == 1:
                self._log("training", name, means)
                recent.clear()
            if int(used * allowance.checks) > at.checks:
                at.checks = int(used * allowance.checks)
                self._validate(name, self.validation)
            if due:
                self._save(self.run.checkpoint)
                saved = time.monotonic()

        if parallel.leads():
            self.model.save(self.run.stage(name))
        self.optimizers = {}
        at.stage += 1
        at.step, at.checks, at.stage_seconds, at.allowed_seconds = 0, 0, 0, None
        if self.run.keeps_stages:
            self._save(self.run.stage_checkpoint(name))
        self._save(self.run.checkpoint)

    def _step(self, updater: Updater, cycle: Cycle, used: float) -> dict[str, float]:
        at, stage = self.position, updater.stage
        place = _place(list(self.stages.values()), at.stage)
        self._reseed(*place, at.step, parallel.rank())
        self.generator.train_with(stage.dropout)
        updater.scale_rate(rate_factor(stage, at.step, used))
        batch = self.data.batch(at.step, stage.batch, (self.seed, *place))
        return updater.follow(cycle(batch), self._precision, at.step % _WEIGHED_STEPS == 0)

    def _allowance(self, stage: Stage) -> Allowance:
        at, stages = self.position, list(self.stages.values())
        if at.allowed_seconds is None:
            at.allowed_seconds = self.budget.seconds_for(
                stages[at.stage :], self._elapsed(), at.validation_seconds
            )
        steps_per_epoch = self.data.steps_per_epoch(stage.batch)
        steps = self.budget.steps_for(stage, stages, steps_per_epoch)
        # Many passes over a small corpus overfit it, so its best weights need a closer watch.
        checks = max(stage.checks, min(_MOST_CHECKS, steps // max(3 * steps_per_epoch, 50)))
        return Allowance(steps, at.allowed_seconds, checks)

    def _validate(self, name: str, rows: Sequence[Example]) -> None:
        at, began = self.position, time.monotonic()
        self.generator.eval()
        self._reseed()
        with self._precision(), torch.no_grad():
            figures = validate(self.model, rows)
            if judge := name in self.stages and judge_for(self.stages[name], self.players):
                items = [self.generator.codec.encode(example) for example in rows[:_JUDGED]]
                judged = judge(Batch.of(items, self.generator.device))
                figures |= {figure: value.item() for figure, value in judged.items()}
        figures = parallel.agreed(figures)
        at.validation_seconds = time.monotonic() - began
        where = f"{name}, step {at.step}" if at.step else name
        kept = name in self.stages and self.stages[name].kept
        if kept or figures["score"] >= at.best.get("score", -math.inf):
            at.best, at.best_at = figures, where
            self.best_weights = stored_weights(self.model.config, self.generator)
        self.display.say(f"validation at {where}: {describe(figures)}")
        self._log("validation", name, figures)

    def _resume(self) -> dict[str, checkpoint.Tensors]:
        stored: dict[str, checkpoint.Tensors] = {}
        if self.run.checkpoint.exists():
            self.position, stored = checkpoint.load_checkpoint(self.run.checkpoint)
            for name in self.networks.keys() & stored.keys():  # a head start may bring no critic
                self.networks[name].load_state_dict(stored[name])
            self.best_weights = stored["best"]
            self.started -= self.position.elapsed
            self.display.say(
                f"resuming stage {self.position.stage + 1} at step {self.position.step}"
            )
        if parallel.leads():
            self.run.rewind_log(self.position.log_size)
        return stored

    def _save(self, path: Path) -> None:
        if not parallel.leads():
            return
        self.position.elapsed = self._elapsed()
        self.position.log_size = self.run.log_path.stat().st_size
        groups = {name: network.state_dict() for name, network in self.networks.items()}
        for name, optimizer in self.optimizers.items():
            groups[f"{name}-optimizer"] = checkpoint.optimizer_tensors(optimizer)
        checkpoint.save_checkpoint(path, self.position, groups | {"best": self.best_weights})

    def _log(self, event: str, stage: str, figures: dict[str, float]) -> None:
        where = {"stage": stage, "step": self.position.step, "seconds": round(self._elapsed(), 1)}
        rounded = {name: float(f"{value:.6g}") for name, value in figures.items()}
        if parallel.leads():
            self.run.log({"event": event, **where, **rounded})

    def _reseed(self, *place: int) -> None:
        torch.manual_seed(
            int(np.random.SeedSequence([self.seed, len(place), *place]).generate_state(1)[0])
        )

    def _precision(self) -> torch.autocast:
        return mixed_precision(self.generator.device, self.recipe.precision)

    def _has_time_to_validate(self) -> bool:
        end = self._elapsed() + 1.5 * self.position.validation_seconds  # longer texts take longer
        return parallel.agreed(end < 60 * (self.budget.minutes or math.inf))

    def _elapsed(self) -> float:
        return time.monotonic() - self.started


def _place(stages: Sequence[Stage], number: int) -> tuple[int, ...]:
    """What seeds a stage. A control has no discriminator's stages, so those are counted apart."""
    if isinstance(stages[number], DiscriminatorStage):
        return number, len(stages)
    return (sum(not isinstance(stage, DiscriminatorStage) for stage in stages[:number]),)
