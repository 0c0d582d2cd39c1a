"""TEGKE's adversarial losses, equations 29 and 30. The critic reads the topics, then the essay."""

import torch
from torch import Tensor

from prosefold.lab.layers.critic import Critic
from prosefold.lab.objectives.likelihood import Loss
from prosefold.text.vocabulary import PAD


def critic_loss(
    critic: Critic, topics: Tensor, essay: Tensor, soft: Tensor, mix: Tensor, penalty_weight: float
) -> Loss:
    """D(x, y_θ) − D(x, y) + λ(‖∇_ŷ D(x, ŷ)‖ − 1)², at ŷ = mix · y + (1 − mix) · y_θ.

    `soft` [batch, time, vocabulary] is y_θ, and `mix` is [batch]. The critic first multiplies by
    its embedding E, so the texts are mixed after that. With g the gradient there, the squared norm
    in the vocabulary's space is Σ_t g_t (EᵀE) g_tᵀ, which needs no vocabulary-wide tensor.
    """
    table = critic.embedding.weight
    real, generated = critic.embed(essay), critic.embed_soft(soft)
    with torch.autocast(table.device.type, enabled=False):  # a second derivative needs the bits
        mixed = generated.lerp(real, mix[:, None, None].to(real))
        (grad,) = torch.autograd.grad(
            judge(critic, topics, essay, mixed).sum(), mixed, create_graph=True
        )
        norms = ((grad @ (table.T @ table) * grad).sum((1, 2)) + 1e-12).sqrt()
        penalty = ((norms - 1) ** 2).mean()
        distance = (
            judge(critic, topics, essay, real) - judge(critic, topics, essay, generated)
        ).mean()
    terms = {"penalty": penalty_weight * penalty, "distance": -distance}
    return Loss(terms, {"distance": distance, "penalty": penalty})


def adversarial_loss(critic: Critic, topics: Tensor, essay: Tensor, soft: Tensor) -> Tensor:
    """−D(x, y_θ), the first term of equation 30."""
    return -judge(critic, topics, essay, critic.embed_soft(soft)).mean()


def real_margins(critic: Critic, topics: Tensor, essay: Tensor, soft: Tensor) -> Tensor:
    """D(x, y) − D(x, y_θ) for each row: above 0 where the critic tells the real essay."""
    real, generated = critic.embed(essay), critic.embed_soft(soft)
    return judge(critic, topics, essay, real) - judge(critic, topics, essay, generated)


def judge(critic: Critic, topics: Tensor, essay: Tensor, vectors: Tensor) -> Tensor:
    """D of `vectors` [batch, time, embedding], masked as the real `essay` is.

    The topics' padding goes in front of them, so that they always adjoin the essay.
    """
    topics = topics.gather(1, (topics != PAD).argsort(dim=1, stable=True))
    both = torch.cat([critic.embed(topics), vectors], 1)
    return critic.judge(both, torch.cat([topics, essay], 1) != PAD)
