"""CTEG (Yang et al. 2019): the topics' graph neighbours, in a memory that each word rewrites."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.layers.attention import Additive, padding_bias
from prosefold.lab.layers.contract import Encoding, Rows
from prosefold.lab.layers.decoder import Steps, for_paths, unrolled
from prosefold.lab.layers.essay_decoder import EssayDecoder
from prosefold.lab.layers.layers import LSTM, BiLSTM, tanh
from prosefold.lab.layers.outputs import Output
from prosefold.lab.layers.products import Linear, mix
from prosefold.recipes.model_settings import CtegSettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class TopicEncoding(Encoding):
    topic_padding: Tensor  # [batch, 1, topic]
    topics: Tensor  # [batch, topic, hidden]
    keys: Tensor  # [batch, topic, embedding]
    node_padding: Tensor  # [batch, 1, node]; the topics' own nodes count as padding
    memory: Tensor  # [batch, node, embedding]
    hidden: Tensor  # [batch, hidden]
    cell: Tensor


@dataclass(frozen=True)
class State(Rows):
    hidden: Tensor  # [batch, paths, hidden]
    cell: Tensor
    memory: Tensor  # [batch, paths, node, embedding]


class Cteg(EssayDecoder):
    def __init__(self, settings: CtegSettings, codec: TopicCodec) -> None:
        embedding, hidden = settings.embedding, settings.hidden
        super().__init__(settings, codec, hidden)
        self.encoder = BiLSTM(embedding, hidden)
        self.attention = Additive(hidden, hidden, embedding)
        self.memory_query = Linear(hidden, embedding)
        self.from_memory = Linear(embedding, 2 * embedding, bias=False)  # U₁ and U₂
        self.from_word = Linear(embedding, 2 * embedding, bias=False)  # V₁ and V₂
        self.decoder = LSTM(2 * embedding + hidden, hidden)

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> TopicEncoding:
        lengths, nodes = (batch.source != PAD).sum(1), batch.details["nodes"]
        both_ways = self.encoder.with_last_states(self.embed(batch.source), lengths)
        topics, hidden, cell = (torch.add(*t.chunk(2, -1)) for t in both_ways)
        neighbours = nodes * (torch.arange(nodes.shape[1], device=self.device) >= lengths[:, None])
        return TopicEncoding(
            source=batch.source,
            wanted=torch.zeros_like(lengths),
            topic_padding=padding_bias(batch.source, self.embedding),
            topics=topics,
            keys=self.attention.key(topics),
            node_padding=padding_bias(neighbours, topics),
            memory=self.embed(neighbours),
            hidden=hidden,
            cell=cell,
        )

    def start(self, encoding: TopicEncoding, paths: int) -> State:
        first = encoding.hidden, encoding.cell, encoding.memory
        return State(*(for_paths(part, paths) for part in first))

    def advance(self, encoding: TopicEncoding, state: State, tokens: Tensor) -> Steps:
        real_nodes = encoding.node_padding == 0

        def step(state: State, word: Tensor, writes: Tensor) -> tuple[State, tuple[Tensor, ...]]:
            candidate, gate = (self.from_memory(state.memory) + writes.unsqueeze(2)).chunk(2, 3)
            memory = state.memory.lerp(tanh(candidate), gate.sigmoid())
            query = tanh(self.memory_query(state.hidden)).unsqueeze(2)
            on_nodes = ((memory * query).sum(3) + encoding.node_padding).softmax(2) * real_nodes
            read = (on_nodes.unsqueeze(3) * memory).sum(2)
            energies = self.attention(encoding.keys, state.hidden)
            on_topics = (energies + encoding.topic_padding).softmax(2)
            inputs = torch.cat([word, mix(on_topics, encoding.topics), read], 2)
            hidden, cell = self.decoder.step(inputs, state.hidden, state.cell)
            return State(hidden, cell, memory), (hidden, on_topics, on_nodes)

        words = self.embed(tokens)
        state, (states, on_topics, on_nodes) = unrolled(step, state, words, self.from_word(words))
        output = Output(self.features(self.dropout(states)))
        return Steps(state, output, {"topics": on_topics, "nodes": on_nodes})
