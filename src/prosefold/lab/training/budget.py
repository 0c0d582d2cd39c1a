"""How long each stage runs, and its learning rate along the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from prosefold.recipes.schema import Stage
from prosefold.recipes.settings import Count, Positive, Settings

_FINISHING = 5  # validations' worth of time that tuning takes after the last stage


class Budget(Settings):
    """Limits on the whole run, which the stages divide by their shares.

    Steps and epochs replace the stages' own budgets. Minutes only ever shorten them.
    """

    steps: Count | None = None
    epochs: Positive | None = None
    minutes: Positive | None = None

    def steps_for(self, stage: Stage, stages: Sequence[Stage], steps_per_epoch: int) -> int:
        """`stage` must be one of `stages`."""
        total = sum(other.share for other in stages)
        before = sum(other.share for other in stages[: _index(stage, stages)])
        limits = []
        if self.steps:  # rounded so that the stages add up to it
            limits.append(
                math.ceil(self.steps * (before + stage.share) / total - 1e-9)
                - math.ceil(self.steps * before / total - 1e-9)
            )
        if self.epochs:
            limits.append(math.ceil(self.epochs * steps_per_epoch * stage.share / total))
        own = max(stage.steps, math.ceil(stage.epochs * steps_per_epoch))
        return min(limits, default=own)

    def seconds_for(self, stages_left: Sequence[Stage], elapsed: float, validation: float) -> float:
        """For the steps of the first of `stages_left`, when a validation takes `validation` s."""
        if self.minutes is None:
            return math.inf
        left = 60 * self.minutes - elapsed
        reserved = validation * (sum(stage.checks for stage in stages_left) + _FINISHING)
        share = stages_left[0].share / sum(stage.share for stage in stages_left)
        return max(left - reserved, left / 3, 1e-3) * share


@dataclass(frozen=True)
class Allowance:
    """One stage's part of the budget."""

    steps: int
    seconds: float
    checks: int

    def used(self, steps: int, seconds: float) -> float:
        """From 0 to 1, by whichever limit is nearer."""
        return min(1.0, max(steps / self.steps, seconds / self.seconds)) if self.steps else 1.0


def rate_factor(stage: Stage, step: int, used: float) -> float:
    """A linear warm-up, which takes a tenth of a short stage at most, then a linear decay."""
    warm = max((step + 1) / (stage.warmup + 1), 10 * used)
    return min(1.0, warm, (1 - used) / stage.decay if stage.decay else 1.0)


def _index(stage: Stage, stages: Sequence[Stage]) -> int:
    return next(index for index, other in enumerate(stages) if other is stage)
