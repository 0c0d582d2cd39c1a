"""Maximum likelihood, with the model's own extra losses."""

from dataclasses import dataclass, replace
from functools import reduce

import torch
from torch import Tensor

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.layers.contract import Encoding, Generator, Scores
from prosefold.lab.parallel import overall_mean
from prosefold.recipes.schema import Stage
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class Loss:
    """A sum of named terms, kept apart so that the log can show each one's pull."""

    terms: dict[str, Tensor]
    figures: dict[str, Tensor]  # for the log

    @property
    def total(self) -> Tensor:
        return reduce(torch.add, self.terms.values())

    def __add__(self, other: Loss) -> Loss:
        return Loss(self.terms | other.terms, self.figures | other.figures)

    def __rmul__(self, weight: float) -> Loss:
        return Loss({name: weight * term for name, term in self.terms.items()}, self.figures)


def likelihood_loss(generator: Generator, encoding: Encoding, batch: Batch, stage: Stage) -> Loss:
    """The mean of −log P over the tokens of the references, plus the weighted extras.

    Some rows are told their reference's length, which teaches a model to meet a requested one.
    """
    target = batch.target
    if stage.told_length and batch.seeds:
        told = target.new_tensor(batch.seeds) % 1000 < 1000 * stage.told_length
        encoding = replace(encoding, wanted=generator.word_counts(target).sum(1) * told)
    scores = generator.score(encoding, target[:, None])
    likelihood = overall_mean(-scores.log_probs.sum(), (target != PAD).sum())
    return Loss({"likelihood": likelihood}, {"loss": likelihood}) + extra_losses(scores, stage)


def extra_losses(scores: Scores, stage: Stage) -> Loss:
    means = {name: overall_mean(t.sum(), t.numel()) for name, t in scores.losses.items()}
    return Loss({name: weight * means[name] for name, weight in stage.losses.items()}, means)
