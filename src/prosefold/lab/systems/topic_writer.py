"""Our writer: TEGKE that can copy a topic, and is told at each step which are still to come."""

from dataclasses import dataclass

import torch
from torch import Tensor

from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.layers.decoder import Steps, for_paths
from prosefold.lab.layers.layers import LENGTH_FEATURES, SCALES, fading, length_features
from prosefold.lab.layers.outputs import CopyOutput
from prosefold.lab.layers.products import Linear
from prosefold.lab.systems.tegke import State, Tegke, TopicEncoding
from prosefold.recipes.model_settings import TegkeSettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class WriterState(State):
    pending: Tensor  # [batch, paths, topic]
    written: Tensor  # [batch, paths] words so far


class TopicWriter(Tegke):
    def __init__(self, settings: TegkeSettings, codec: TopicCodec) -> None:
        guide, topic = settings.embedding, 2 * settings.hidden + settings.embedding
        super().__init__(settings, codec, guide)
        self.guide = Linear(3 * topic + len(SCALES) + LENGTH_FEATURES, guide)
        self.pointer = Linear(self.width + guide, topic + 3)

    def start(self, encoding: TopicEncoding, paths: int) -> WriterState:
        pending = for_paths(encoding.pending, paths)
        written = encoding.source.new_zeros(len(pending), paths)
        return WriterState(super().start(encoding, paths).hidden, pending, written)

    def advance(self, encoding: TopicEncoding, state: State, tokens: Tensor) -> Steps:
        assert isinstance(state, WriterState)
        topics = torch.cat([encoding.topics, encoding.topic_words], 2)
        real = (encoding.source != PAD)[:, None, None]
        matches = (encoding.source[:, None, None] == tokens[..., None]) & real
        pending = state.pending[:, :, None] & (matches.cumsum(2) == 0)
        first, left = pending & (pending.cumsum(3) == 1), pending.sum(3, keepdim=True)
        written = state.written[..., None] + self.word_counts(tokens).cumsum(2)

        # The topic just written, the next one, and the mean of all that are left.
        weights = torch.stack([matches, first, pending / left.clamp(min=1)], 3).to(topics)
        read = (weights.flatten(1, 3) @ topics).view(*tokens.shape, -1)
        counts = torch.cat([fading(left[..., 0]), length_features(written, encoding.wanted)], 3)
        guide = self.guide(torch.cat([self.dropout(read), counts.to(read)], 3))
        inputs = torch.cat([self.embed(tokens), guide], 3)
        states, attention = self._decode(encoding, state.hidden, inputs)

        both = torch.cat([self.dropout(states).to(guide), guide.tanh()], 3)
        query, gates = self.pointer(both).split([topics.shape[2], 3], 3)
        for_pending, for_first, generate = gates.split(1, 3)
        logits = (query.flatten(1, 2) @ topics.mT).view(pending.shape) * topics.shape[2] ** -0.5
        logits = logits + 3 * (for_pending * pending + for_first * first)
        output = CopyOutput(
            self.features(both), 2 + generate[..., 0], logits.where(real, -torch.inf).softmax(3)
        )
        last = WriterState(states[:, :, -1], pending[:, :, -1], written[..., -1])
        return Steps(last, output, attention)
