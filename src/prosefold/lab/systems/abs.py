"""Nallapati et al. 2016: GRUs, temporal attention, a cut vocabulary in training, and no copying."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.codec import Codec
from prosefold.lab.layers.attention import NOTHING_YET, Additive, padding_bias, temporal
from prosefold.lab.layers.contract import Encoding, Rows
from prosefold.lab.layers.decoder import Decoder, Steps, for_paths, unrolled
from prosefold.lab.layers.layers import BiGRU, GRUCell, embed_scaled
from prosefold.lab.layers.outputs import Output
from prosefold.lab.layers.products import Linear, mix
from prosefold.recipes.model_settings import AbsSettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class ArticleEncoding(Encoding):
    padding: Tensor  # [batch, 1, source]
    memory: Tensor  # [batch, source, 2 * hidden]
    keys: Tensor  # [batch, source, hidden]
    first_state: Tensor  # [batch, hidden]


@dataclass(frozen=True)
class State(Rows):
    hidden: Tensor  # [batch, paths, hidden]
    attended: Tensor  # [batch, paths, source] log Σ exp of the earlier energies


class Abs(Decoder):
    def __init__(self, settings: AbsSettings, codec: Codec) -> None:
        super().__init__(codec)
        embedding, hidden = settings.embedding, settings.hidden
        self.common_words = min(settings.common_words, self.size)
        self.embedding = nn.Parameter(torch.randn(self.size, embedding) * embedding**-0.5)
        self.encoder = BiGRU(embedding, hidden)
        self.first_state = Linear(hidden, hidden)
        self.attention = Additive(2 * hidden, hidden, hidden)
        self.decoder = GRUCell(embedding + 2 * hidden, hidden)
        self.features = Linear(3 * hidden, hidden)
        self.output = Linear(hidden, self.size)

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> ArticleEncoding:
        lengths = (batch.source != PAD).sum(1)
        memory = self.encoder(embed_scaled(batch.source, self.embedding), lengths)
        read_backward = memory[:, 0].chunk(2, 1)[1]
        keys = self.attention.key(memory)
        return ArticleEncoding(
            source=batch.source,
            wanted=torch.zeros_like(lengths),
            padding=padding_bias(batch.source, memory),
            memory=memory.to(keys.dtype),
            keys=keys,
            first_state=self.first_state(read_backward).tanh().to(memory.dtype),
        )

    def start(self, encoding: ArticleEncoding, paths: int) -> State:
        attended = torch.full_like(encoding.padding, NOTHING_YET).expand(-1, paths, -1)
        return State(for_paths(encoding.first_state, paths), attended)

    def advance(self, encoding: ArticleEncoding, state: State, tokens: Tensor) -> Steps:
        def step(state: State, word: Tensor) -> tuple[State, tuple[Tensor, ...]]:
            energies = self.attention(encoding.keys, state.hidden).unsqueeze(2)
            energies, attended = temporal(energies, state.attended)
            attention = (energies.squeeze(2) + encoding.padding).softmax(2)
            context = mix(attention, encoding.memory)
            hidden = self.decoder(torch.cat([word, context], 2), state.hidden)
            return State(hidden, attended), (hidden, context, attention)

        words = embed_scaled(tokens, self.embedding)
        state, (hidden, context, attention) = unrolled(step, state, words)
        features = self.features(torch.cat([hidden, context], 3))
        return Steps(state, Output(features), {"source": attention})

    def projection(self) -> tuple[Tensor, Tensor]:
        return self.output.weight, self.output.bias

    def log_probs(self, encoding: ArticleEncoding, output: Output, targets: Tensor) -> Tensor:
        """In training the softmax covers only the batch's words and the commonest."""
        if not self.training:
            return super().log_probs(encoding, output, targets)
        common = torch.arange(self.common_words, device=self.device)
        words = torch.cat([common, encoding.source.flatten(), targets.flatten()]).unique()
        weight, bias = (part[words] for part in self.projection())
        return output.log_probs(weight, bias, encoding.source, torch.searchsorted(words, targets))
