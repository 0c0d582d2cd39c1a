"""What each kind of stage does with a batch: a cycle of losses, each for one network.

A cycle yields a loss, and goes on once the loop has made that update.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

import torch
from torch import Tensor

from prosefold.corpus.example import Example
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.layers.contract import Generator, Scores
from prosefold.lab.layers.critic import ArticleCritic, Critic, TopicCritic
from prosefold.lab.objectives.likelihood import Loss, extra_losses, likelihood_loss
from prosefold.lab.objectives.policy_gradient import (
    advantages,
    discriminator_loss,
    draw_samples,
    greedy_texts,
    policy_loss,
    rolled_out,
    topic_discriminator_loss,
)
from prosefold.lab.objectives.rewards import Rewards
from prosefold.lab.objectives.selection import holding_loss, selection_loss
from prosefold.lab.objectives.support import support_loss
from prosefold.lab.objectives.wasserstein import adversarial_loss, critic_loss, real_margins
from prosefold.lab.systems.word_scorer import WordScorer
from prosefold.recipes.schema import (
    DiscriminatorStage,
    LikelihoodStage,
    PolicyStage,
    Stage,
    WassersteinStage,
)
from prosefold.support.arrays import Array
from prosefold.text.vocabulary import PAD

Updates = Iterator[tuple[Literal["generator", "critic"], Loss]]


class Cycle(Protocol):
    def __call__(self, batch: Batch, /) -> Updates: ...


@dataclass(frozen=True)
class Players:
    generator: Any  # a Generator, or the summarizer's WordScorer
    critic: Critic | None
    longest: int  # tokens in a sample


def cycle_for(stage: Stage, players: Players, examples: Sequence[Example]) -> Cycle:
    if isinstance(players.generator, WordScorer):
        return partial(_selection, stage, players.generator)
    if isinstance(stage, PolicyStage):
        references = [example.target for example in examples[:2000]]
        rewards = Rewards(stage.rewards, players.generator.codec, players.critic, references)
        return partial(_policy_gradient, stage, players, rewards)
    if isinstance(stage, WassersteinStage):
        return partial(_wasserstein, stage, players)
    if isinstance(stage, DiscriminatorStage):
        return partial(_discriminator, stage, players)
    assert isinstance(stage, LikelihoodStage)
    return partial(_likelihood, stage, players.generator, stage.teacher, stage.updates)


def judge_for(stage: Stage, players: Players) -> Callable[[Batch], dict[str, Tensor]] | None:
    """What tells how well a stage's critic does on held-out rows, if it has one."""
    if players.critic and isinstance(stage, WassersteinStage):
        return partial(_judge_soft_essays, players.generator, players.critic)
    if players.critic and isinstance(stage, DiscriminatorStage | PolicyStage):
        return lambda batch: _judge_samples(players, batch, stage.temperature).figures
    return None


def _soft_essays(generator: Generator, batch: Batch) -> tuple[Scores, Tensor]:
    """The teacher's scores, and its probabilities [batch, time, vocabulary]."""
    encoding = generator.encode(batch, True, batch.seeds)
    scores = generator.score(encoding, batch.target[:, None], soft=True)
    assert scores.soft_words is not None
    return scores, scores.soft_words.squeeze(1)  # an index would copy its gradient


def _judge_soft_essays(generator: Generator, critic: Critic, batch: Batch) -> dict[str, Tensor]:
    margins = real_margins(critic, batch.source, batch.target, _soft_essays(generator, batch)[1])
    return {"distance": margins.mean(), "critic_accuracy": 100 * (margins > 0).float().mean()}


def _judge_samples(players: Players, batch: Batch, temperature: float) -> Loss:
    """The discriminator's loss on a batch's references against fresh samples."""
    with torch.no_grad():
        encoding = players.generator.encode(batch)
        samples = draw_samples(players.generator, encoding, 1, players.longest, None, temperature)
    return _critic_loss(players, batch, samples[:, 0])


def _critic_loss(players: Players, batch: Batch, samples: Tensor) -> Loss:
    critic = players.critic
    assert critic is not None
    if isinstance(critic, ArticleCritic):
        return support_loss(critic, players.generator.codec, batch, samples)
    if isinstance(critic, TopicCritic):
        return topic_discriminator_loss(critic, batch.source, batch.target, samples)
    return discriminator_loss(critic, batch.target, samples)


def _likelihood(
    stage: Stage, generator: Generator, teacher: bool, updates: int, batch: Batch
) -> Updates:
    for _ in range(updates):
        encoding = generator.encode(batch, teacher, batch.seeds)
        yield "generator", likelihood_loss(generator, encoding, batch, stage)


def _selection(stage: Stage, scorer: WordScorer, batch: Batch) -> Updates:
    rates = scorer.rates(batch)
    loss = holding_loss(*rates, batch)
    if isinstance(stage, PolicyStage):
        loss = stage.beta * selection_loss(*rates, batch, stage) + (1 - stage.beta) * loss
    yield "generator", loss


def _discriminator(stage: DiscriminatorStage, players: Players, batch: Batch) -> Updates:
    yield "critic", _judge_samples(players, batch, stage.temperature)


def _policy_gradient(
    stage: PolicyStage, players: Players, reward: Rewards, batch: Batch
) -> Updates:
    """J = β·J_pg + (1 − β)·J_ml, after a step of the discriminator if it gives a reward."""
    generator = players.generator
    encoding = generator.encode(batch, False, batch.seeds)

    def draw(count: int, prefixes: Array | None = None) -> Tensor:
        longest = players.longest
        return draw_samples(generator, encoding, count, longest, prefixes, stage.temperature)

    samples = draw(stage.samples)
    if players.critic is not None and "discriminator" in reward.weights:
        yield "critic", _critic_loss(players, batch, samples[:, 0])
    rewards, figures = reward(batch, samples)

    def complete(prefixes: Array) -> Tensor:
        return reward(batch, draw(prefixes.shape[1], prefixes))[0]

    if stage.rollouts:
        rewards = rolled_out(complete, samples, rewards, stage.rollouts, stage.rollout_every)
    else:
        rewards = rewards[..., None]
    if stage.baseline == "greedy":
        greedy = greedy_texts(generator, encoding, players.longest)
        rewards = rewards - reward(batch, greedy)[0][..., None]
    elif stage.baseline:
        rewards = advantages(rewards)
    policy = Loss({"policy": policy_loss(generator, encoding, samples, rewards)}, figures)
    if stage.alternate:
        yield "generator", policy
        yield from _likelihood(stage, generator, True, 1, batch)
    else:
        likelihood = likelihood_loss(generator, encoding, batch, stage)
        yield "generator", stage.beta * policy + (1 - stage.beta) * likelihood


def _wasserstein(stage: WassersteinStage, players: Players, batch: Batch) -> Updates:
    """The critic's steps, then L_adv = −D(x, y_θ) − β·log P(y), and the transfer loss."""
    generator, critic, topics, essay = players.generator, players.critic, batch.source, batch.target
    assert critic is not None
    scores, soft = _soft_essays(generator, batch)
    for _ in range(stage.critic_steps):
        mix = torch.rand(len(essay), device=essay.device)
        yield "critic", critic_loss(critic, topics, essay, soft.detach(), mix, stage.penalty)
    summed = -scores.log_probs.sum()
    adversarial = Loss({"adversarial": adversarial_loss(critic, topics, essay, soft)}, {})
    likelihood = Loss({"likelihood": summed / len(essay)}, {"loss": summed / (essay != PAD).sum()})
    yield "generator", adversarial + stage.beta * likelihood + extra_losses(scores, stage)
