"""TEGKE: topics and their subgraph in, an essay out, under latents that a student predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from prosefold.batching.batch import Batch
from prosefold.batching.topic_codec import TopicCodec
from prosefold.models.contract import Encoding, Generator, Rows, Scores, shifted
from prosefold.models.distribution import Distribution
from prosefold.models.graph_encoder import GraphEncoder
from prosefold.models.latents import Latents
from prosefold.models.layers import BiGRU, SequenceDropout, embed_scaled, gru_step
from prosefold.models.outputs import Output
from prosefold.recipes.schema import EssaySettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class TopicEncoding(Encoding):
    topics: Tensor  # [batch, topic, 2 * hidden]
    topic_words: Tensor  # [batch, topic, embedding]
    pending: Tensor  # [batch, topic] whether the essay is to use it
    nodes: Tensor  # [batch, node, embedding]; no nodes without a graph
    real_nodes: Tensor  # [batch, node]
    first_state: Tensor  # [batch, 2 * hidden + latent] s₀ = [x_enc; z₁]
    z2: Tensor  # [batch, latent]; no width without latents
    transfer: Tensor  # [batch]


@dataclass(frozen=True)
class State(Rows):
    hidden: Tensor  # [batch, paths, 2 * hidden + latent]


Attention = dict[str, Tensor]  # over the "topics" and the "nodes", each [batch, paths, steps, any]


class Tegke(Generator):
    extra_losses = ("transfer",)
    clipped_apart = ("latents.student.",)  # its large gradient must not slow the other weights

    def __init__(self, settings: EssaySettings, codec: TopicCodec, guide: int = 0) -> None:
        """`guide` is the width of what a subclass adds to each step's input and output."""
        super().__init__(codec)
        embedding, encoded, latent = settings.embedding, 2 * settings.hidden, settings.latent
        self.width = encoded + latent
        self.dropout = SequenceDropout(settings.dropout)
        self.embedding = nn.Parameter(torch.randn(self.size, embedding) * embedding**-0.5)
        self.topic_encoder = BiGRU(embedding, settings.hidden)
        self.essay_encoder = self.latents = self.graph_encoder = None
        if settings.latents:
            self.essay_encoder = BiGRU(embedding, settings.hidden)
            self.latents = Latents(
                encoded, latent, settings.least_log_variance, settings.student_share
            )
        if settings.hops:
            relations = 2 * len(codec.graph.relation_names)
            self.graph_encoder = GraphEncoder(embedding, relations, settings.graph_layers)

        # The GRU's input weights in three parts, so that only the contexts' is inside the loop.
        contexts = encoded + embedding * bool(settings.hops)
        self.from_word = nn.Linear(embedding + guide, 3 * self.width)
        self.from_z2 = nn.Linear(latent, 3 * self.width, bias=False) if settings.latents else None
        self.from_contexts = nn.Linear(contexts, 3 * self.width, bias=False)
        self.from_state = nn.Linear(self.width, 3 * self.width + contexts)  # and both queries

        self.tied = settings.tied
        self.output = nn.Linear(
            self.width + guide, embedding if self.tied else self.size, bias=False
        )
        self.output_bias = nn.Parameter(torch.zeros(self.size))

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> TopicEncoding:
        real, words = batch.source != PAD, self._embed(batch.details["topics"])
        topics = self.topic_encoder(words, real.sum(1))
        gist = _mean(topics, real)
        z1 = gist.new_zeros(len(gist), self.width - gist.shape[1])
        z2, transfer = z1[:, :0], z1.new_zeros(len(gist))
        if self.latents and self.essay_encoder:
            essay, written = None, batch.target != PAD
            if teacher:
                essay = _mean(
                    self.essay_encoder(self._embed(batch.target), written.sum(1)), written
                )
            latents, transfer = self.latents(gist, essay, seeds)
            z1, z2 = latents.chunk(2, 1)
        nodes, real_nodes = words[:, :0], real[:, :0]
        if self.graph_encoder:
            nodes = self.graph_encoder(self._embed(batch.details["nodes"]), batch.details["links"])
            real_nodes = batch.details["nodes"] != PAD
        return TopicEncoding(
            source=batch.source,
            wanted=torch.zeros_like(batch.source[:, 0]),
            topics=topics.to(words.dtype),
            topic_words=words,
            pending=batch.details["pending"] > 0,
            nodes=nodes,
            real_nodes=real_nodes,
            first_state=torch.cat([gist, z1], 1).to(self.embedding.dtype),
            z2=z2,
            transfer=transfer,
        )

    def start(self, encoding: TopicEncoding, paths: int) -> State:
        return State(encoding.first_state[:, None].expand(-1, paths, -1))

    def score(self, encoding: TopicEncoding, targets: Tensor) -> Scores:
        state = self.start(encoding, targets.shape[1])
        _, output, attention = self._advance(encoding, state, shifted(targets))
        return Scores(
            output.log_probs(*self._projection(), encoding.source, targets),
            partial(output.soft_words, *self._projection(), encoding.source),
            {"transfer": encoding.transfer.mean()},
            attention,
        )

    def step(
        self, encoding: TopicEncoding, state: State, tokens: Tensor
    ) -> tuple[State, Distribution, Tensor]:
        state, output, attention = self._advance(encoding, state, tokens[..., None])
        distribution = output.distribution(*self._projection(), encoding.source)
        return state, distribution, attention["topics"][:, :, 0]

    def _advance(
        self, encoding: TopicEncoding, state: State, tokens: Tensor
    ) -> tuple[State, Output, Attention]:
        """Reads `tokens` [batch, paths, steps]: all the steps in training, one in search."""
        states, attention = self._decode(encoding, state.hidden, self._embed(tokens))
        features = self.dropout(states)
        output = Output(self.output(features) if self.tied else features)
        return State(states[:, :, -1]), output, attention

    def _decode(
        self, encoding: TopicEncoding, hidden: Tensor, inputs: Tensor
    ) -> tuple[Tensor, Attention]:
        """Equations 25 to 27, over `inputs` [batch, paths, steps, any]; gives each step's state."""
        known = self.from_word(inputs)
        if self.from_z2:
            known = known + self.from_z2(encoding.z2)[:, None, None]
        memories = {"topics": (encoding.topics, encoding.source != PAD)}
        if self.graph_encoder:
            memories["nodes"] = encoding.nodes, encoding.real_nodes
        sizes = [3 * self.width, *(memory.shape[2] for memory, _ in memories.values())]
        states: list[Tensor] = []
        attention: dict[str, list[Tensor]] = {name: [] for name in memories}
        for from_input in known.unbind(2):
            from_state, *queries = self.from_state(hidden).split(sizes, 2)
            contexts = []
            for (name, (memory, real)), query in zip(memories.items(), queries, strict=True):
                energies = (
                    memory @ query.tanh().mT
                ).mT  # this way, its gradient needs no transpose
                attention[name].append(energies.where(real[:, None], -torch.inf).softmax(2))
                contexts.append(attention[name][-1] @ memory)
            hidden = gru_step(
                from_input + self.from_contexts(torch.cat(contexts, 2)), from_state, hidden
            )
            states.append(hidden)
        return torch.stack(states, 2), {name: torch.stack(a, 2) for name, a in attention.items()}

    def _projection(self) -> tuple[Tensor, Tensor]:
        return self.embedding if self.tied else self.output.weight, self.output_bias

    def _embed(self, ids: Tensor) -> Tensor:
        return self.dropout(embed_scaled(self.known(ids), self.embedding))


def _mean(states: Tensor, real: Tensor) -> Tensor:
    return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
