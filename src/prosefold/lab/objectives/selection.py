"""The `summarizer`'s two losses: on what references hold, and on the ROUGE of whole selections."""

import torch
from torch import Tensor

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.objectives.likelihood import Loss
from prosefold.lab.parallel import overall_mean
from prosefold.lab.systems.word_scorer import sums
from prosefold.recipes.schema import PolicyStage
from prosefold.summarize.features import LEVELS

_LEVEL_WEIGHTS = 1.0, 0.3, 0.3
_PAIR_WEIGHT = 2.0
_SELECTED = 3  # sentences in a sample
_SHARPNESS = 40.0  # of the policy, on expected ROUGE from 0 to 1


def holding_loss(stem_rates: Tensor, pair_rates: Tensor, batch: Batch) -> Loss:
    """Binary cross-entropy over the references' words. A rate r is a chance of 1 − exp(−r)."""

    def entropy(rates: Tensor, held: Tensor) -> Tensor:
        return torch.where(held, -torch.log(1e-9 - torch.expm1(-rates)), rates)

    of_stems = entropy(stem_rates, _levels(batch.details["held_stems"])).sum(0)
    of_pairs = entropy(pair_rates, batch.details["held_pairs"] > 0).sum()
    total = (of_stems * of_stems.new_tensor(_LEVEL_WEIGHTS)).sum() + _PAIR_WEIGHT * of_pairs
    loss = overall_mean(total, batch.target.sum().clamp(min=1))
    return Loss({"likelihood": loss}, {"loss": loss})


def selection_loss(
    stem_rates: Tensor, pair_rates: Tensor, batch: Batch, stage: PolicyStage
) -> Loss:
    """Minus the expected advantage of a policy over sampled selections of whole sentences.

    The policy is a softmax of the ROUGE that the network expects; the reward is the real ROUGE.
    """
    details = batch.details
    chances = -torch.expm1(-stem_rates), -torch.expm1(-pair_rates)
    chosen = _sampled(batch, chances[1].detach(), stage.samples)
    weights = stage.rewards.get("rouge1", 0), stage.rewards.get("rouge2", 0)
    held = _levels(details["held_stems"]), details["held_pairs"] > 0
    expected = selection_rouge(batch, chosen, *chances, weights)
    rewards = selection_rouge(batch, chosen, *held, weights)
    policy = (_SHARPNESS * expected).softmax(1)
    advantage = (policy * (rewards - rewards.mean(1, keepdim=True))).sum()
    reward = 100 * (policy * rewards).sum(1).mean()
    return Loss({"policy": -100 * overall_mean(advantage, len(rewards))}, {"reward": reward})


def selection_rouge(
    batch: Batch, chosen: Tensor, stems: Tensor, pairs: Tensor, weights: tuple[float, float]
) -> Tensor:
    """[document, sample] the weighted F1 of stems and pairs, for `chosen` [sentence, sample].

    `stems` [stem, LEVELS] and `pairs` [pair] are what the reference holds, or is likely to.
    """
    details, count = batch.details, len(batch.items)
    taken = chosen[details["sentences"]] * details["is_word"][:, None]  # [word, sample]
    owners = details["documents"][details["sentences"]]

    def by_document(values: Tensor, groups: Tensor) -> Tensor:
        return sums(values, owners.new_zeros(len(values)).scatter(0, groups, owners), count)

    of_stems = (_levels(sums(taken, details["stems"], len(stems))) * stems[:, None]).sum(2)
    of_pairs = (sums(taken, details["pairs"], len(pairs)) > 0) * pairs[:, None]
    matches = weights[0] * by_document(of_stems.to(taken), details["stems"])
    matches = matches + weights[1] * by_document(of_pairs.to(taken), details["pairs"])
    return 2 * matches / (sums(taken, owners, count) + batch.target[:, None]).clamp(min=1)


def _sampled(batch: Batch, pair_chances: Tensor, samples: int) -> Tensor:
    """[sentence, sample] 1 where chosen: the likelier a sentence's pairs, the more often."""
    details = batch.details
    lengths, documents = details["lengths"], details["documents"]
    density = sums(pair_chances[details["pairs"]], details["sentences"], len(lengths)) / (
        lengths + 6
    )
    noise = -torch.empty(len(lengths), samples, device=density.device).exponential_().log()
    order = (2 * density.log()[:, None] + noise).argsort(0, descending=True)
    order = order.gather(0, documents[order].argsort(dim=0, stable=True))  # by document, best first
    rank = torch.arange(len(lengths), device=order.device) - torch.searchsorted(
        documents, documents
    )
    best = (rank < _SELECTED).to(density)[:, None].expand_as(order)
    return torch.zeros_like(best).scatter(0, order, best)


def _levels(counts: Tensor) -> Tensor:
    """[..., LEVELS] whether each count is at least 1, 2 and 3."""
    return counts[..., None] > torch.arange(LEVELS, device=counts.device)
