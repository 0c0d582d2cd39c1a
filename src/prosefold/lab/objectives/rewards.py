"""Rewards for sampled summaries. All but the discriminator's see words, not ids."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.codec import Codec
from prosefold.lab.codecs.edits import Source
from prosefold.lab.codecs.item import Item
from prosefold.lab.layers.critic import ArticleCritic, Critic
from prosefold.lab.objectives.support import support
from prosefold.metrics.copying import SpliceFinder
from prosefold.metrics.rouge import Rouge
from prosefold.recipes.schema import RewardName
from prosefold.text.sentences import split_at_stops
from prosefold.text.vocabulary import SPECIALS, UNKNOWN

_UNMATCHED = "0x0"  # stands for a reference's unknown word, which no sample can get right


class Rewards:
    """A weighted sum of named rewards, each between 0 and 1."""

    def __init__(
        self,
        weights: Mapping[RewardName, float],
        codec: Codec,
        critic: Critic | None,
        references: Sequence[str],
    ) -> None:
        self.weights: dict[str, float] = {
            name: weight for name, weight in weights.items() if weight
        }
        self.codec, self.critic = codec, critic
        self.rouge = Rouge.suited_to(references, [n for n in self.weights if n.startswith("rouge")])

    @torch.no_grad()
    def __call__(self, batch: Batch, samples: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The rewards [batch, count] of `samples` [batch, count, time], and their means."""
        rows = list(zip(batch.items, samples.tolist(), strict=True))
        parts = {}
        if self.rouge.names:
            outputs = [self._text(item, ids) for item, row in rows for ids in row]
            texts = (self._text(item, item.target.tolist()) for item in batch.items)
            references = [text.replace(SPECIALS[UNKNOWN], _UNMATCHED) for text in texts]
            repeated = [text for text in references for _ in range(samples.shape[1])]
            scores = torch.from_numpy(self.rouge.score(outputs, repeated) / 100)
            parts = dict(zip(self.rouge.names, scores.T, strict=True))
        if "splices" in self.weights:
            parts["splices"] = torch.tensor([self._splices(item, row) for item, row in rows])
        if "discriminator" in self.weights and isinstance(self.critic, ArticleCritic):
            parts["discriminator"] = support(self.critic, self.codec, batch, samples)
        elif "discriminator" in self.weights and self.critic:
            topics = batch.source.repeat_interleave(samples.shape[1], 0)
            parts["discriminator"] = self.critic.belief(topics, samples.flatten(0, 1))
        total = torch.zeros(samples.shape[:2], device=samples.device)
        for name, part in parts.items():
            total += self.weights[name] * part.to(total).reshape(total.shape)
        means = {f"reward_{name}": part.mean() for name, part in parts.items()}
        return total, {"reward": total.mean(), **means}

    def _text(self, item: Item, ids: list[int]) -> str:
        words = self.codec.words(item, ids)
        return "\n".join(" ".join(words[s.start : s.stop]) for s in split_at_stops(words))

    def _splices(self, item: Item, samples: list[list[int]]) -> list[float]:
        """For each sample, the share of its sentences that join different source sentences."""
        source = Source(self.codec, item)
        finder = SpliceFinder(source.words, source.starts)
        shares = []
        for ids in samples:
            spliced = list(map(finder.is_spliced, source.sentences_of(ids)))
            shares.append(sum(spliced) / max(len(spliced), 1))
        return shares
