"""The GAN paper's two losses: the discriminator's, and the generator's policy gradient."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from prosefold.batching.batch import pad
from prosefold.models.contract import Encoding, Generator
from prosefold.models.critic import Critic
from prosefold.objectives.likelihood import Loss
from prosefold.search.constraints import Limits
from prosefold.search.loop import search
from prosefold.search.strategies import Sampling
from prosefold.text.vocabulary import PAD, UNKNOWN


def draw_samples(generator: Generator, encoding: Encoding, count: int, most: int) -> Tensor:
    """[batch, count, time] texts from the generator's own distribution.

    Even the unknown word and the empty text can be drawn. A policy gradient that rescored samples
    drawn under a ban would be free to pile probability on what is banned, and in time does.
    """
    seeds = torch.randint(1 << 62, (len(encoding.source),)).tolist()
    limits = Limits.of(generator, encoding, 0, most)
    limits.allowed[:, UNKNOWN] = 1
    found = search(generator, encoding, Sampling(seeds, count), limits)
    texts = pad([hypothesis.tokens for row in found for hypothesis in row])
    return texts.view(len(found), count, -1).to(generator.device)


def discriminator_loss(critic: Critic, real: Tensor, sampled: Tensor) -> Loss:
    """−E[log D(real)] − E[log(1 − D(sampled))]. Both are [rows, time]."""
    of_real, of_sampled = critic(real), critic(sampled)
    total = softplus(-of_real).mean() + softplus(of_sampled).mean()
    accuracy = 50 * ((of_real > 0).float().mean() + (of_sampled <= 0).float().mean())
    return Loss(total, {"discriminator_loss": total, "discriminator_accuracy": accuracy})


def advantages(rewards: Tensor) -> Tensor:
    """Each sample's reward [batch, count] less its input's mean, in units of the batch's spread."""
    centred = rewards - rewards.mean(1, keepdim=True)
    return centred / centred.std().clamp(min=1e-3)


def policy_loss(
    generator: Generator, encoding: Encoding, samples: Tensor, rewards: Tensor
) -> Tensor:
    """J_pg: the mean over tokens of −R · log P, with a text's reward R at each of its steps."""
    log_probs = generator.score(encoding, samples).log_probs
    return -(rewards[..., None] * log_probs).sum() / (samples != PAD).sum()
