"""Learning from rewards: samples, the discriminators' losses, and the policy gradient."""

from collections.abc import Callable
from operator import attrgetter

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from prosefold.lab.codecs.batch import pad
from prosefold.lab.layers.contract import Encoding, Generator
from prosefold.lab.layers.critic import Critic, TopicCritic
from prosefold.lab.objectives.likelihood import Loss
from prosefold.lab.search.lengths import Lengths
from prosefold.lab.search.loop import search
from prosefold.lab.search.strategies import Greedy, Sampling, Strategy
from prosefold.support.arrays import Array
from prosefold.text.vocabulary import PAD


def draw_samples(
    generator: Generator,
    encoding: Encoding,
    count: int,
    most: int,
    prefixes: Array | None = None,
    temperature: float = 1,
) -> Tensor:
    """[batch, count, time] texts from the generator's own distribution, at a temperature of 1.

    Even the unknown word and the empty text can be drawn. A policy gradient that rescored samples
    drawn under a ban would be free to pile probability on what is banned, and in time does.
    """
    seeds = torch.randint(1 << 62, (len(encoding.source),)).tolist()
    return _texts(generator, encoding, Sampling(seeds, count, temperature, prefixes), most)


def greedy_texts(generator: Generator, encoding: Encoding, most: int) -> Tensor:
    """[batch, 1, time]: the baseline of self-critical training."""
    return _texts(generator, encoding, Greedy(), most)


def _texts(generator: Generator, encoding: Encoding, strategy: Strategy, most: int) -> Tensor:
    found = search(generator, encoding, strategy, Lengths(0, most))
    texts = pad([text.tokens for row in found for text in sorted(row, key=attrgetter("path"))])
    return texts.view(len(found), strategy.paths, -1).to(generator.device)


def rolled_out(
    complete: Callable[[Array], Tensor], samples: Tensor, own: Tensor, rollouts: int, every: int
) -> Tensor:
    """Each step's reward [batch, 1, time] for `samples` [batch, 1, time], by Monte Carlo search.

    `complete` finishes some prefixes [batch, cuts, time] and gives their rewards. A stretch of
    `every` steps earns the mean of `rollouts` of those; the last, the sample's `own` [batch, 1].
    """
    steps = np.arange(samples.shape[2])
    prefixes = samples.numpy(force=True) * (steps < steps[every::every, None])
    stretches = [own]
    if prefixes.shape[1]:
        stretches.insert(0, torch.stack([complete(prefixes) for _ in range(rollouts)]).mean(0))
    return torch.cat(stretches, 1)[:, None, (steps // every).tolist()]


def discriminator_loss(critic: Critic, real: Tensor, sampled: Tensor) -> Loss:
    """−E[log D(real)] − E[log(1 − D(sampled))]. Both are [rows, time]."""
    return told_apart(critic(real), critic(sampled))


def topic_discriminator_loss(
    critic: TopicCritic, topics: Tensor, real: Tensor, sampled: Tensor
) -> Loss:
    """CTEG's: a real essay has its `topics` as labels, and a sample has "generated" alone."""
    (on_real, real_is_made), (on_sampled, is_made) = critic.labels(real), critic.labels(sampled)
    labels = torch.zeros_like(on_real).scatter_(
        1, critic.known(topics), (topics != PAD).to(on_real)
    )
    of_topics = softplus(on_real) - labels * on_real + softplus(on_sampled)
    loss = told_apart(-real_is_made, -is_made)
    total = loss.total + of_topics.sum(1).mean()
    return Loss({"discriminator": total}, loss.figures | {"discriminator_loss": total})


def told_apart(of_real: Tensor, of_sampled: Tensor) -> Loss:
    """Both are logits that a text is a person's."""
    total = softplus(-of_real).mean() + softplus(of_sampled).mean()
    accuracy = 50 * ((of_real > 0).float().mean() + (of_sampled <= 0).float().mean())
    figures = {"discriminator_loss": total, "discriminator_accuracy": accuracy}
    return Loss({"discriminator": total}, figures)


def advantages(rewards: Tensor) -> Tensor:
    """Each reward [batch, count, any] less its input's mean, in units of the batch's spread."""
    centred = rewards - rewards.mean(1, keepdim=True)
    return centred / centred.std().clamp(min=1e-3)


def policy_loss(
    generator: Generator, encoding: Encoding, samples: Tensor, rewards: Tensor
) -> Tensor:
    """J_pg: the mean over tokens of −R · log P, for `rewards` [batch, count, time or 1]."""
    # P is what the samples were drawn from: `own_words` and a cut softmax are for references.
    training, generator.training = generator.training, False
    log_probs = generator.score(encoding, samples).log_probs
    generator.training = training
    return -(rewards * log_probs).sum() / (samples != PAD).sum()
