"""Feng et al. 2018: an LSTM on the mean topic (TAV), with attention (TAT) and coverage (MTA)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.layers.attention import Additive, padding_bias
from prosefold.lab.layers.contract import Encoding, Rows
from prosefold.lab.layers.decoder import Steps, for_paths, unrolled
from prosefold.lab.layers.essay_decoder import EssayDecoder
from prosefold.lab.layers.layers import LSTM, masked_mean
from prosefold.lab.layers.outputs import Output
from prosefold.lab.layers.products import Linear, mix
from prosefold.recipes.model_settings import TopicLstmSettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class TopicEncoding(Encoding):
    padding: Tensor  # [batch, 1, topic]
    topics: Tensor  # [batch, topic, embedding]
    first_state: Tensor  # [batch, hidden]
    shares: Tensor  # [batch, topic] MTA's σ(U[topics]): each topic's part of the essay
    length: Tensor  # [batch] MTA's N, unless a length is wanted


@dataclass(frozen=True)
class State(Rows):
    hidden: Tensor  # [batch, paths, hidden]
    cell: Tensor
    coverage: Tensor  # [batch, paths, topic] MTA's C: how much of each topic is left


class TopicLstm(EssayDecoder):
    usual_length: Tensor

    def __init__(self, settings: TopicLstmSettings, codec: TopicCodec) -> None:
        embedding, hidden, self.slots = settings.embedding, settings.hidden, settings.slots
        super().__init__(settings, codec, hidden)
        attends, covers = settings.kind != "tav", settings.kind == "mta"
        self.first_state = Linear(embedding, hidden)
        self.attention = Additive(embedding, hidden, embedding) if attends else None
        self.budget = Linear(self.slots * embedding, self.slots, bias=False) if covers else None
        self.even_budgets = settings.even_budgets
        if self.budget and self.even_budgets:
            nn.init.zeros_(self.budget.weight)
        self.extra_losses = ("coverage",) * covers
        self.decoder = LSTM(embedding * (1 + attends), hidden)
        self.register_buffer("usual_length", torch.tensor(50.0))

    def fit_length(self, tokens: float) -> None:
        self.usual_length.fill_(tokens)

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> TopicEncoding:
        real = batch.source != PAD
        topics = self.embed(batch.source) * real[..., None]
        shares = real.to(self.embedding.dtype)
        if self.budget:  # topics past the last slot start again at the first
            slots = pad(topics, (0, 0, 0, -real.shape[1] % self.slots))
            slots = slots.detach() if self.even_budgets else slots
            logits = self.budget(slots.view(len(real), -1, self.budget.in_features).sum(1))
            if self.even_budgets:  # σ(−log(n − 1)) = 1 / n
                logits = logits.to(shares) - (shares.sum(1, keepdim=True) - 1).clamp(min=0.05).log()
            shares = logits.to(shares).sigmoid()[:, torch.arange(real.shape[1]) % self.slots]
        length = (batch.target != PAD).sum(1) if teacher else self.usual_length.expand(len(real))
        return TopicEncoding(
            source=batch.source,
            wanted=torch.zeros_like(batch.source[:, 0]),
            padding=padding_bias(batch.source, shares),
            topics=topics,
            first_state=self.first_state(masked_mean(topics, real)),
            shares=shares,
            length=length,
        )

    def start(self, encoding: TopicEncoding, paths: int) -> State:
        first = for_paths(encoding.first_state, paths)
        return State(first.tanh(), first, for_paths(torch.ones_like(encoding.shares), paths))

    def advance(self, encoding: TopicEncoding, state: State, tokens: Tensor) -> Steps:
        words, attend = self.embed(tokens), self.attention
        if attend is None:
            states, hidden, cell = self.decoder.steps(words, state.hidden, state.cell)
            state = State(hidden, cell, state.coverage)
            attention = encoding.padding.softmax(2).unsqueeze(1).expand(*tokens.shape, -1)
        else:
            keys, budgets = attend.key(encoding.topics), self._budgets(encoding)

            def step(state: State, word: Tensor) -> tuple[State, tuple[Tensor, ...]]:
                scores = attend(keys, state.hidden) - attend.energy.sum()  # C scales the true ones
                weights = (state.coverage * scores + encoding.padding).softmax(2)
                inputs = torch.cat([word, mix(weights, encoding.topics)], 2)
                hidden, cell = self.decoder.step(inputs, state.hidden, state.cell)
                coverage = state.coverage - weights / budgets if self.budget else state.coverage
                return State(hidden, cell, coverage), (hidden, weights)

            state, (states, attention) = unrolled(step, state, words)
        return Steps(state, Output(self.features(self.dropout(states))), {"topics": attention})

    def losses(self, encoding: TopicEncoding, steps: Steps, targets: Tensor) -> dict[str, Tensor]:
        """Σ_j (φ_j − Σ_t α_tj)² for each essay, spread over its tokens as the likelihood is."""
        if not self.budget:
            return {}
        real = targets != PAD
        spent = (steps.attention["topics"] * real[..., None]).sum(2)
        gaps = ((self._budgets(encoding) - spent) ** 2 * (encoding.padding == 0)).sum(2)
        return {"coverage": (gaps / real.sum(2))[..., None].expand_as(real)[real]}

    def _budgets(self, encoding: TopicEncoding) -> Tensor:
        """φ [batch, 1, topic]. It is kept from 0, by which coverage would be divided."""
        length = encoding.wanted.where(encoding.wanted > 0, encoding.length)
        return (length[:, None] * encoding.shares).clamp(min=0.1).unsqueeze(1)
