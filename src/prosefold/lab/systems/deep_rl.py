"""Paulus et al. 2017: temporal attention on the source, and attention on the decoder's own past."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.codec import Codec
from prosefold.lab.layers.attention import NOTHING_YET, padding_bias, temporal
from prosefold.lab.layers.contract import Encoding, Rows, shifted
from prosefold.lab.layers.decoder import Decoder, Steps, for_paths
from prosefold.lab.layers.layers import LSTM, BiLSTM, embed_scaled, tanh
from prosefold.lab.layers.outputs import CopyOutput
from prosefold.lab.layers.products import Linear, dot, fixed_weights, mix, remembered
from prosefold.recipes.model_settings import DeepRlSettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class ArticleEncoding(Encoding):
    padding: Tensor  # [batch, 1, source]
    memory: Tensor  # [batch, source, 2 * hidden]
    hidden: Tensor  # [batch, 2 * hidden] the encoder's last states
    cell: Tensor


@dataclass(frozen=True)
class State(Rows):
    hidden: Tensor  # [batch, paths, 2 * hidden]
    cell: Tensor
    attended: Tensor  # [batch, paths, source] log Σ exp of the earlier energies
    past: Tensor  # [batch, paths, steps so far, 2 * hidden]


class DeepRl(Decoder):
    def __init__(self, settings: DeepRlSettings, codec: Codec) -> None:
        super().__init__(codec)
        embedding, width = settings.embedding, 2 * settings.hidden
        self.own_words = settings.own_words
        self.embedding = nn.Parameter(torch.randn(self.size, embedding) * embedding**-0.5)
        self.encoder = BiLSTM(embedding, settings.hidden)
        self.decoder = LSTM(embedding, width)
        self.queries = Linear(width, 2 * width, bias=False)  # for the source, and for the past
        self.gate = Linear(3 * width, 1)
        self.to_output = nn.Parameter(0.1 * torch.randn(embedding, 3 * width))
        self.output_bias = nn.Parameter(torch.zeros(self.size))

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> ArticleEncoding:
        lengths, padding = (batch.source != PAD).sum(1), padding_bias(batch.source, self.embedding)
        states = self.encoder.with_last_states(self._embed(batch.source), lengths)
        return ArticleEncoding(batch.source, torch.zeros_like(lengths), padding, *states)

    def start(self, encoding: ArticleEncoding, paths: int) -> State:
        hidden, cell = for_paths(encoding.hidden, paths), for_paths(encoding.cell, paths)
        attended = torch.full_like(encoding.padding, NOTHING_YET).expand(-1, paths, -1)
        return State(hidden, cell, attended, hidden.unsqueeze(2)[:, :, :0])

    def advance(self, encoding: ArticleEncoding, state: State, tokens: Tensor) -> Steps:
        states, hidden, cell = self.decoder.steps(self._embed(tokens), state.hidden, state.cell)
        for_source, for_past = self.queries(states).chunk(2, 3)
        energies = dot(for_source, encoding.memory).to(state.attended.dtype)
        energies, attended = temporal(energies, state.attended)
        attention = (energies + encoding.padding.unsqueeze(1)).softmax(3)

        past = torch.cat([state.past, states], 2)
        earlier = past.new_ones(tokens.shape[2], past.shape[2]).tril(state.past.shape[2] - 1)
        on_past = (for_past @ past.mT + (earlier - 1) * 1e4).softmax(3) * earlier  # none at first

        features = torch.cat([states, mix(attention, encoding.memory), on_past @ past], 3)
        output = CopyOutput(features, self.gate(features).squeeze(3), attention)
        state = State(hidden, cell, attended, past)
        return Steps(state, output, {"source": attention, "past": on_past})

    def projection(self) -> tuple[Tensor, Tensor]:
        if torch.is_grad_enabled():
            return tanh(self.embedding @ self.to_output), self.output_bias
        return remembered(_fixed_projection, self.to_output, self.embedding), self.output_bias

    @torch.no_grad()
    @fixed_weights()
    def inputs_for(self, encoding: ArticleEncoding, targets: Tensor) -> Tensor:
        """In training, some inputs are the word that the decoder itself found likeliest."""
        inputs = shifted(targets)
        if self.training and self.own_words:
            state = self.start(encoding, targets.shape[1])
            own = torch.rand(inputs.shape, device=self.device) < self.own_words
            for step in range(1, inputs.shape[2]):
                state, distribution, _ = self.step(encoding, state, inputs[..., step - 1])
                likeliest = distribution.top(1)[1][..., 0]
                inputs[..., step] = likeliest.where(own[..., step], inputs[..., step])
        return inputs

    def _embed(self, ids: Tensor) -> Tensor:
        return embed_scaled(self.known(ids), self.embedding)


def _fixed_projection(to_output: Tensor, embedding: Tensor) -> Tensor:
    with torch.autocast(embedding.device.type, enabled=False):
        return nn.Parameter(tanh(embedding @ to_output), requires_grad=False)
