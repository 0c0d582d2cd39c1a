"""Maximum likelihood, with the model's own extra losses."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from prosefold.models.contract import Encoding, Generator, Scores
from prosefold.recipes.schema import Stage
from prosefold.text.vocabulary import PAD


class Loss(NamedTuple):
    total: Tensor
    figures: dict[str, Tensor]  # for the log


def likelihood_loss(generator: Generator, encoding: Encoding, target: Tensor, stage: Stage) -> Loss:
    """The mean of −log P over the tokens of `target` [batch, target], plus the weighted extras.

    Some rows are told their reference's length, which teaches a model to meet a requested one.
    """
    if stage.told_length:
        told = torch.rand(len(target), device=target.device) < stage.told_length
        encoding = replace(encoding, wanted=generator.word_counts(target).sum(1) * told)
    scores = generator.score(encoding, target[:, None])
    likelihood = -scores.log_probs.sum() / (target != PAD).sum()
    return Loss(likelihood + extra_loss(scores, stage), {"loss": likelihood, **scores.losses})


def extra_loss(scores: Scores, stage: Stage) -> Tensor | int:
    return sum(weight * scores.losses[name] for name, weight in stage.losses.items())
