"""TEGKE: topics and their subgraph in, an essay out, under latents that a student predicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.layers.attention import attend, padding_bias
from prosefold.lab.layers.contract import Encoding, Rows
from prosefold.lab.layers.decoder import Steps, for_paths, unrolled
from prosefold.lab.layers.essay_decoder import EssayDecoder
from prosefold.lab.layers.graph_encoder import GraphEncoder
from prosefold.lab.layers.latents import Latents
from prosefold.lab.layers.layers import BiGRU, gru_step, masked_mean, tanh
from prosefold.lab.layers.outputs import Output
from prosefold.lab.layers.products import Linear
from prosefold.recipes.model_settings import TegkeSettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class TopicEncoding(Encoding):
    topics: Tensor  # [batch, topic, 2 * hidden]
    topic_words: Tensor  # [batch, topic, embedding]
    pending: Tensor  # [batch, topic] whether the essay is to use it
    nodes: Tensor  # [batch, node, embedding]; no nodes without a graph
    topic_padding: Tensor  # [batch, 1, topic]
    node_padding: Tensor  # [batch, 1, node]
    first_state: Tensor  # [batch, 2 * hidden + latent] s₀ = [x_enc; z₁]
    z2: Tensor  # [batch, latent]; no width without latents
    transfer: Tensor  # [batch]


@dataclass(frozen=True)
class State(Rows):
    hidden: Tensor  # [batch, paths, 2 * hidden + latent]


class Tegke(EssayDecoder):
    extra_losses = ("transfer",)
    clipped_apart = ("latents.student.",)  # its large gradient must not slow the other weights

    def __init__(self, settings: TegkeSettings, codec: TopicCodec, guide: int = 0) -> None:
        """`guide` is the width of what a subclass adds to each step's input and output."""
        embedding, encoded, latent = settings.embedding, 2 * settings.hidden, settings.latent
        super().__init__(settings, codec, encoded + latent + guide)
        self.width = encoded + latent
        self.topic_encoder = BiGRU(embedding, settings.hidden)
        self.essay_encoder = self.latents = self.graph_encoder = None
        if settings.latents:
            self.essay_encoder = BiGRU(embedding, settings.hidden)
            self.latents = Latents(encoded, latent, settings.variance_bound, settings.student_share)
        if settings.hops:
            relations = 2 * len(codec.graph.relation_names)
            self.graph_encoder = GraphEncoder(embedding, relations, settings.graph_layers)

        # The GRU's input weights in three parts, so that only the contexts' is inside the loop.
        contexts = encoded + embedding * bool(settings.hops)
        self.from_word = Linear(embedding + guide, 3 * self.width)
        self.from_z2 = Linear(latent, 3 * self.width, bias=False) if settings.latents else None
        self.from_contexts = Linear(contexts, 3 * self.width, bias=False)
        self.from_state = Linear(self.width, 3 * self.width + contexts)  # and both queries

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> TopicEncoding:
        real, words = batch.source != PAD, self.embed(batch.details["topics"])
        topics = self.topic_encoder(words, real.sum(1))
        gist = masked_mean(topics, real)
        z1 = gist.new_zeros(len(gist), self.width - gist.shape[1])
        z2, transfer = z1[:, :0], z1.new_zeros(len(gist))
        if self.latents and self.essay_encoder:
            essay, written = None, batch.target != PAD
            if teacher:
                essay = masked_mean(
                    self.essay_encoder(self.embed(batch.target), written.sum(1)), written
                )
            latents, transfer = self.latents(gist, essay, seeds)
            z1, z2 = latents.chunk(2, 1)
        nodes = words[:, :0]
        if self.graph_encoder:
            nodes = self.graph_encoder(self.embed(batch.details["nodes"]), batch.details["links"])
        return TopicEncoding(
            source=batch.source,
            wanted=torch.zeros_like(batch.source[:, 0]),
            topics=topics.to(words.dtype),
            topic_words=words,
            pending=batch.details["pending"] > 0,
            nodes=nodes,
            topic_padding=padding_bias(batch.source, words),
            node_padding=padding_bias(batch.details["nodes"], words),
            first_state=torch.cat([gist, z1], 1).to(self.embedding.dtype),
            z2=z2,
            transfer=transfer,
        )

    def start(self, encoding: TopicEncoding, paths: int) -> State:
        return State(for_paths(encoding.first_state, paths))

    def advance(self, encoding: TopicEncoding, state: State, tokens: Tensor) -> Steps:
        states, attention = self._decode(encoding, state.hidden, self.embed(tokens))
        output = Output(self.features(self.dropout(states)))
        return Steps(State(states[:, :, -1]), output, attention)

    def losses(self, encoding: TopicEncoding, steps: Steps, targets: Tensor) -> dict[str, Tensor]:
        return {"transfer": encoding.transfer}

    def _decode(
        self, encoding: TopicEncoding, hidden: Tensor, inputs: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Equations 25 to 27, over `inputs` [batch, paths, steps, any]; gives each step's state."""
        known = self.from_word(inputs)
        if self.from_z2:
            known = known + self.from_z2(encoding.z2)[:, None, None]
        memories = {"topics": (encoding.topics, encoding.topic_padding)}
        if self.graph_encoder:
            memories["nodes"] = encoding.nodes, encoding.node_padding
        sizes = [3 * self.width, *(memory.shape[2] for memory, _ in memories.values())]

        def step(hidden: Tensor, from_input: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
            from_state, *queries = self.from_state(hidden).split_with_sizes(sizes, 2)
            pairs = zip(queries, memories.values(), strict=True)
            weights, contexts = zip(*(attend(tanh(q), *memory) for q, memory in pairs), strict=True)
            from_input = from_input + self.from_contexts(torch.cat(contexts, 2))
            hidden = gru_step(from_input, from_state, hidden)
            return hidden, (hidden, *weights)

        _, (states, *attention) = unrolled(step, hidden, known)
        return states, dict(zip(memories, attention, strict=True))
