"""The pointer-generator with coverage of See et al. 2017, which the GAN paper also trains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from prosefold.batching.batch import Batch
from prosefold.batching.codec import Codec
from prosefold.models.contract import Encoding, Generator, Rows, Scores, shifted
from prosefold.models.distribution import Distribution
from prosefold.models.layers import LSTM, BiLSTM
from prosefold.models.outputs import CopyOutput
from prosefold.recipes.schema import PointerGeneratorSettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class ArticleEncoding(Encoding):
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


class PointerGenerator(Generator):
    extra_losses = ("coverage",)

    def __init__(self, settings: PointerGeneratorSettings, codec: Codec) -> None:
        super().__init__(codec)
        embedding, hidden = settings.embedding, settings.hidden
        self.embedding = nn.Parameter(0.3 * torch.randn(self.size, embedding))
        self.encoder = BiLSTM(embedding, hidden)
        self.first_hidden = nn.Linear(2 * hidden, hidden)
        self.first_cell = nn.Linear(2 * hidden, hidden)

        self.feed = nn.Linear(embedding + 2 * hidden, embedding)
        self.decoder = LSTM(embedding, hidden)
        self.key = nn.Linear(2 * hidden, 2 * hidden, bias=False)
        self.query = nn.Linear(2 * hidden, 2 * hidden)
        self.coverage_weight = nn.Parameter(torch.zeros(2 * hidden))
        self.energy = nn.Linear(2 * hidden, 1, bias=False)

        self.gate = nn.Linear(4 * hidden + embedding, 1)
        self.features = nn.Linear(3 * hidden, hidden)
        self.output = nn.Linear(hidden, self.size)

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> ArticleEncoding:
        lengths = (batch.source != PAD).sum(1)
        words = self._embed(batch.source)
        memory = self.encoder(words, lengths)
        hidden, cell = self.encoder.last_states(words, memory, lengths)
        first = self.first_hidden(hidden).relu(), self.first_cell(cell).relu()
        wanted = torch.zeros_like(lengths)
        return ArticleEncoding(batch.source, wanted, memory, self.key(memory), *first)

    def start(self, encoding: ArticleEncoding, paths: int) -> State:
        batch, source, width = encoding.memory.shape
        hidden, cell = (t[:, None].expand(-1, paths, -1) for t in (encoding.hidden, encoding.cell))
        coverage = self.coverage_weight.new_zeros(batch, paths, source)
        return State(hidden, cell, hidden.new_zeros(batch, paths, width), coverage)

    def score(self, encoding: ArticleEncoding, targets: Tensor) -> Scores:
        states, inputs, attentions = [self.start(encoding, targets.shape[1])], [], []
        for word in self._embed(shifted(targets)).unbind(2):
            state, fed, attention = self._advance(encoding, states[-1], word)
            states.append(state)
            inputs.append(fed)
            attentions.append(attention)
        output = self._output(states[1:], inputs, attentions)
        onto = self.output.weight, self.output.bias, encoding.source
        log_probs = output.log_probs(*onto, targets)
        coverage = torch.stack([state.coverage for state in states[:-1]], 2)
        repeated = output.attention.minimum(coverage).sum(3)[targets != PAD]
        return Scores(log_probs, partial(output.soft_words, *onto), {"coverage": repeated.mean()})

    def step(
        self, encoding: ArticleEncoding, state: State, tokens: Tensor
    ) -> tuple[State, Distribution, Tensor]:
        state, fed, attention = self._advance(encoding, state, self._embed(tokens))
        output = self._output([state], [fed], [attention])
        distribution = output.distribution(self.output.weight, self.output.bias, encoding.source)
        return state, distribution, attention

    def _advance(
        self, encoding: ArticleEncoding, state: State, word: Tensor
    ) -> tuple[State, Tensor, Tensor]:
        """One step from `word` [batch, paths, embedding]: the state, the LSTM input, attention."""
        fed = self.feed(torch.cat([word, state.context], 2))
        hidden, cell = self.decoder.step(fed, state.hidden, state.cell)
        mixed = encoding.keys[:, None] + self.query(torch.cat([cell, hidden], 2))[:, :, None]
        mixed.addcmul_(state.coverage[..., None].to(mixed), self.coverage_weight.to(mixed))
        energies = self.energy(mixed.tanh_())[..., 0].to(state.coverage)
        attention = energies.masked_fill((encoding.source == PAD)[:, None], -torch.inf).softmax(2)
        context = attention @ encoding.memory
        return State(hidden, cell, context, state.coverage + attention), fed, attention

    def _output(
        self, states: list[State], inputs: list[Tensor], attentions: list[Tensor]
    ) -> CopyOutput:
        """What no later step depends on, for all the given steps at once."""
        hidden = torch.stack([state.hidden for state in states], 2)
        cell = torch.stack([state.cell for state in states], 2)
        context = torch.stack([state.context for state in states], 2)
        gate = self.gate(torch.cat([context, cell, hidden, torch.stack(inputs, 2)], 3))[..., 0]
        features = self.features(torch.cat([hidden, context], 3))
        return CopyOutput(features, gate, torch.stack(attentions, 2))

    def _embed(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(self.known(ids), self.embedding)
