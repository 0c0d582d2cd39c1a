"""TEGKE's teacher and student networks: equations 9 to 17."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus


class Latents(nn.Module):
    """z₁ and z₂ are independent, so they are kept as the two halves of one vector."""

    def __init__(
        self, inputs: int, latent: int, least_log_variance: float | None, student_share: float = 0
    ) -> None:
        super().__init__()
        self.least_log_variance, self.student_share = least_log_variance, student_share
        self.teacher = nn.Linear(2 * inputs, 4 * latent)
        self.student = nn.Linear(inputs, 4 * latent)

    def forward(
        self, topics: Tensor, essay: Tensor | None, seeds: Sequence[int] | None
    ) -> tuple[Tensor, Tensor]:
        """Latents [batch, 2 * latent] and the transfer loss [batch].

        They are the teacher's if there is an `essay` [batch, inputs], and else the student's.
        """
        dtype = self.student.weight.dtype
        drawn_from = student = self.student(topics.detach()).to(dtype)  # means, then log-variances
        transfer = student.new_zeros(len(student))
        if essay is not None:
            mean, free = self.teacher(torch.cat([topics, essay], 1)).to(dtype).chunk(2, 1)
            # The paper has no bound: the variance then collapses, and the transfer loss explodes.
            least = self.least_log_variance
            drawn_from = torch.cat([mean, free if least is None else least + softplus(free)], 1)
            transfer = divergence(student, drawn_from.detach())
            if self.training and self.student_share:  # so the decoder meets what it will get later
                swapped = torch.rand_like(student[:, :1]) < self.student_share
                drawn_from = student.detach().where(swapped, drawn_from)
        mean, log_variance = drawn_from.chunk(2, 1)
        return mean + normal_like(mean, seeds) * (log_variance / 2).exp(), transfer


def normal_like(rows: Tensor, seeds: Sequence[int] | None) -> Tensor:
    """Standard normal noise; each row's follows from its own seed, if there are seeds."""
    if seeds is None:
        return torch.randn_like(rows)
    draws = [np.random.default_rng([seed, 1]).normal(size=rows.shape[1:]) for seed in seeds]
    return torch.from_numpy(np.stack(draws)).to(rows)


def divergence(student: Tensor, teacher: Tensor) -> Tensor:
    """KL(student ‖ teacher) for each row of Gaussians, given as their means then log-variances."""
    (mean, log_variance), (goal, goal_log_variance) = student.chunk(2, 1), teacher.chunk(2, 1)
    spread = (log_variance.exp() + (mean - goal) ** 2) / goal_log_variance.exp()
    return (goal_log_variance - log_variance + spread - 1).sum(1) / 2
