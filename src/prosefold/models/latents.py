"""TEGKE's teacher and student networks: equations 9 to 17."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn


class Latents(nn.Module):
    """z₁ and z₂ are independent, so they are kept as the two halves of one vector."""

    def __init__(self, inputs: int, latent: int, least_log_variance: float) -> None:
        super().__init__()
        self.least_log_variance = least_log_variance
        self.teacher = nn.Linear(2 * inputs, 4 * latent)
        self.student = nn.Linear(inputs, 4 * latent)

    def forward(
        self, topics: Tensor, essay: Tensor | None, seeds: Sequence[int] | None
    ) -> tuple[Tensor, Tensor]:
        """Latents [batch, 2 * latent] and the transfer loss [batch].

        They are the teacher's if there is an `essay` [batch, inputs], and else the student's.
        """
        dtype = self.student.weight.dtype
        mean, log_variance = self.student(topics.detach()).to(dtype).chunk(2, 1)
        transfer = mean.new_zeros(len(mean))
        if essay is not None:
            student = mean, log_variance
            mean, free = self.teacher(torch.cat([topics, essay], 1)).to(dtype).chunk(2, 1)
            # The paper has no bound: the variance then collapses, and the transfer loss explodes.
            log_variance = self.least_log_variance + nn.functional.softplus(free)
            transfer = divergence(*student, mean.detach(), log_variance.detach())
        if seeds is None:
            noise = torch.randn_like(mean)
        else:
            draws = [np.random.default_rng([seed, 1]).normal(size=mean.shape[1]) for seed in seeds]
            noise = torch.from_numpy(np.stack(draws)).to(mean)
        return mean + noise * (log_variance / 2).exp(), transfer


def divergence(
    mean: Tensor, log_variance: Tensor, goal: Tensor, goal_log_variance: Tensor
) -> Tensor:
    """KL(N(mean, variance) ‖ N(goal, goal variance)) for each row of [batch, latent]."""
    spread = (log_variance.exp() + (mean - goal) ** 2) / goal_log_variance.exp()
    return (goal_log_variance - log_variance + spread - 1).sum(1) / 2
