"""Maximum likelihood, with the model's own extra losses."""

from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.layers.contract import Encoding, Generator, Scores
from prosefold.lab.parallel import overall_mean
from prosefold.recipes.schema import Stage
from prosefold.text.vocabulary import PAD


class Loss(NamedTuple):
    total: Tensor
    figures: dict[str, Tensor]  # for the log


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
    return with_extras(Loss(likelihood, {"loss": likelihood}), scores, stage)


def with_extras(loss: Loss, scores: Scores, stage: Stage) -> Loss:
    means = {name: overall_mean(t.sum(), t.numel()) for name, t in scores.losses.items()}
    extra = sum(weight * means[name] for name, weight in stage.losses.items())
    return Loss(loss.total + extra, loss.figures | means)
