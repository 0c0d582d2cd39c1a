"""The pointer-generator with coverage of See et al. 2017, which the GAN paper also trains."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.codec import Codec
from prosefold.lab.layers.attention import additive, padding_bias
from prosefold.lab.layers.contract import Encoding, Rows
from prosefold.lab.layers.decoder import Decoder, Steps, for_paths, unrolled
from prosefold.lab.layers.layers import LSTM, BiLSTM
from prosefold.lab.layers.outputs import CopyOutput
from prosefold.lab.layers.products import Linear, compute_dtype, mix
from prosefold.recipes.model_settings import PointerGeneratorSettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class ArticleEncoding(Encoding):
    padding: Tensor  # [batch, 1, source]
    memory: Tensor  # [batch, source, 2 * hidden]
    keys: Tensor  # [batch, source, 2 * hidden] W·memory, the same at every step
    hidden: Tensor  # [batch, hidden] the decoder's first state
    cell: Tensor


@dataclass(frozen=True)
class State(Rows):
    hidden: Tensor  # [batch, paths, hidden]
    cell: Tensor
    context: Tensor  # [batch, paths, 2 * hidden]
    coverage: Tensor  # [batch, paths, source] the sum of past attention


class PointerGenerator(Decoder):
    extra_losses = ("coverage",)

    def __init__(self, settings: PointerGeneratorSettings, codec: Codec) -> None:
        super().__init__(codec)
        embedding, hidden = settings.embedding, settings.hidden
        self.embedding = nn.Parameter(0.3 * torch.randn(self.size, embedding))
        self.encoder = BiLSTM(embedding, hidden)
        self.first_hidden = Linear(2 * hidden, hidden)
        self.first_cell = Linear(2 * hidden, hidden)

        self.feed = Linear(embedding + 2 * hidden, embedding)
        self.decoder = LSTM(embedding, hidden)
        self.key = Linear(2 * hidden, 2 * hidden, bias=False)
        self.query = Linear(2 * hidden, 2 * hidden)
        self.coverage_weight = nn.Parameter(torch.zeros(2 * hidden))
        self.energy = Linear(2 * hidden, 1, bias=False)

        self.gate = Linear(4 * hidden + embedding, 1)
        self.features = Linear(3 * hidden, hidden)
        self.output = Linear(hidden, self.size)

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> ArticleEncoding:
        lengths = (batch.source != PAD).sum(1)
        words = self._embed(batch.source)
        memory, hidden, cell = self.encoder.with_last_states(words, lengths)
        first = self.first_hidden(hidden).relu(), self.first_cell(cell).relu()
        wanted, padding = torch.zeros_like(lengths), padding_bias(batch.source, self.embedding)
        return ArticleEncoding(batch.source, wanted, padding, memory, self.key(memory), *first)

    def start(self, encoding: ArticleEncoding, paths: int) -> State:
        batch, source, width = encoding.memory.shape
        hidden, cell = for_paths(encoding.hidden, paths), for_paths(encoding.cell, paths)
        coverage = self.coverage_weight.new_zeros(batch, paths, source)
        return State(hidden, cell, hidden.new_zeros(batch, paths, width), coverage)

    def advance(self, encoding: ArticleEncoding, state: State, tokens: Tensor) -> Steps:
        v = self.energy.weight.squeeze(0)

        def step(state: State, word: Tensor) -> tuple[State, tuple[Tensor, ...]]:
            fed = self.feed(torch.cat([word, state.context], 2))
            hidden, cell = self.decoder.step(fed, state.hidden, state.cell)
            query = self.query(torch.cat([cell, hidden], 2))
            energies = additive(encoding.keys, query, v, state.coverage, self.coverage_weight)
            attention = (energies + encoding.padding).softmax(2)
            context = mix(attention, encoding.memory)
            state = State(hidden, cell, context, state.coverage + attention)
            return state, (hidden, cell, context, fed, attention)

        state, (hidden, cell, context, fed, attention) = unrolled(step, state, self._embed(tokens))
        gate = self.gate(torch.cat([context, cell, hidden, fed], 3)).squeeze(3)
        features = self.features(torch.cat([hidden, context], 3))
        return Steps(state, CopyOutput(features, gate, attention), {"source": attention})

    def projection(self) -> tuple[Tensor, Tensor]:
        return self.output.weight, self.output.bias

    def losses(self, encoding: ArticleEncoding, steps: Steps, targets: Tensor) -> dict[str, Tensor]:
        attention = steps.attention["source"]
        coverage = attention.cumsum(2) - attention
        return {"coverage": attention.minimum(coverage).sum(3)[targets != PAD]}

    def _embed(self, ids: Tensor) -> Tensor:
        words = nn.functional.embedding(self.known(ids), self.embedding)
        return words.to(compute_dtype(words))
