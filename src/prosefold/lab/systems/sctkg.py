"""A reconstruction of SCTKG (Qiao et al. 2020): a CVAE that writes sentence by sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.layers.attention import attend, padding_bias
from prosefold.lab.layers.contract import Encoding, Rows, shifted
from prosefold.lab.layers.decoder import Steps, for_paths, unrolled
from prosefold.lab.layers.essay_decoder import EssayDecoder
from prosefold.lab.layers.latents import divergence, normal_like
from prosefold.lab.layers.layers import BiGRU, GRUCell, masked_mean
from prosefold.lab.layers.outputs import Output
from prosefold.lab.layers.products import Linear, linear
from prosefold.recipes.model_settings import SctkgSettings
from prosefold.text.sentences import STOPS
from prosefold.text.vocabulary import PAD, START

_SENTENCES = 24  # those after the last share its noise, label and encoding


@dataclass(frozen=True)
class TopicEncoding(Encoding):
    topic_padding: Tensor  # [batch, 1, topic]
    gist: Tensor  # [batch, 2 * hidden]
    pair_padding: Tensor  # [batch, 1, link]
    pairs: Tensor  # [batch, link, 2 * embedding] a relation and a neighbour
    ends: Tensor  # [batch, link, node] 1 at the link's neighbour
    sentences: Tensor  # [batch, _SENTENCES, any] noise, the label and the teacher's encoding


@dataclass(frozen=True)
class State(Rows):
    hidden: Tensor  # [batch, paths, 2 * hidden]
    context: Tensor  # [batch, paths, hidden] the GRU over earlier sentences
    plan: Tensor  # [batch, paths, any] this sentence's latent and condition
    number: Tensor  # [batch, paths] of this sentence


class Sctkg(EssayDecoder):
    extra_losses = ("kl", "bag")
    opens_sentence: Tensor  # [vocabulary] whether the next word is a sentence's first

    def __init__(self, settings: SctkgSettings, codec: TopicCodec) -> None:
        embedding, hidden, latent = settings.embedding, settings.hidden, settings.latent
        super().__init__(settings, codec, 2 * hidden)
        label = settings.sentiment * bool(codec.labels)
        condition, self.sizes = 3 * hidden + label, [latent, label]
        self.topic_encoder, self.essay_encoder = BiGRU(embedding, hidden), BiGRU(embedding, hidden)
        self.sentiments = nn.Embedding(len(codec.labels) + 1, label, 0) if label else None
        self.relations = nn.Embedding(2 * len(codec.graph.relation_names) + 1, embedding)
        self.context = GRUCell(2 * hidden, hidden)
        self.prior = Linear(condition, 2 * latent)
        self.recognition = Linear(condition + 2 * hidden, 2 * latent)
        self.first_state = Linear(latent + condition, 2 * hidden)
        self.bag = Linear(latent + condition, embedding)
        self.query = Linear(2 * hidden, 2 * embedding)
        self.decoder = GRUCell(3 * embedding + latent + condition, 2 * hidden)
        opens = [n == START or key in STOPS for n, key in enumerate(codec.vocabulary.keys)]
        self.register_buffer("opens_sentence", torch.tensor(opens), persistent=False)

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> TopicEncoding:
        real, nodes = batch.source != PAD, batch.details["nodes"]
        gist = masked_mean(self.topic_encoder(self.embed(batch.source), real.sum(1)), real)
        _, relations, ends = batch.details["links"].unbind(2)
        neighbours = self.embed(nodes.gather(1, ends))
        parts = [normal_like(gist.new_empty(len(gist), _SENTENCES, self.sizes[0]), seeds)]
        if self.sentiments:
            labels = batch.details["labels"]
            last = ((labels > 0).sum(1, keepdim=True) - 1).clamp(min=0)
            numbers = torch.arange(_SENTENCES, device=self.device).minimum(last)
            parts.append(self.sentiments(labels.gather(1, numbers)))
        if teacher:
            written = batch.target != PAD
            states = self.essay_encoder(self.embed(batch.target), written.sum(1))
            members = one_hot(self._numbers(batch.target), _SENTENCES) * written[..., None]
            means = members / members.sum(1, keepdim=True).clamp(min=1)
            parts.append(means.mT.to(states) @ states)
        return TopicEncoding(
            source=batch.source,
            wanted=torch.zeros_like(batch.source[:, 0]),
            topic_padding=padding_bias(batch.source, gist),
            gist=gist,
            pair_padding=padding_bias(relations, neighbours),
            pairs=torch.cat([self.relations(relations).to(neighbours), neighbours], 2),
            ends=one_hot(ends, nodes.shape[1]).to(neighbours),
            sentences=torch.cat([part.to(gist) for part in parts], 2),
        )

    def start(self, encoding: TopicEncoding, paths: int) -> State:
        sizes = self.query.in_features, self.context.from_state.in_features, self.bag.in_features
        rows = len(encoding.gist), paths
        hidden, context, plan = (encoding.gist.new_zeros(*rows, size) for size in sizes)
        return State(hidden, context, plan, encoding.wanted.new_full(rows, -1))

    def advance(self, encoding: TopicEncoding, state: State, tokens: Tensor) -> Steps:
        opens = self.opens_sentence[tokens]
        numbers = (state.number.unsqueeze(2) + opens.cumsum(2)).clamp(0, _SENTENCES - 1)
        rows = torch.arange(len(tokens), device=self.device).view(-1, 1, 1)
        given = encoding.sentences[rows, numbers]
        gist, real_pairs = for_paths(encoding.gist, tokens.shape[1]), encoding.pair_padding == 0

        def step(state: State, *inputs: Tensor) -> tuple[State, tuple[Tensor, ...]]:
            """Every row plans a next sentence, and those that stand before one take it up."""
            word, new, number, given = inputs
            noise, label, seen = given.tensor_split([self.sizes[0], sum(self.sizes)], 2)
            context = self.context(state.hidden, state.context)
            condition = torch.cat([gist, context, label], 2)
            prior = drawn_from = self.prior(condition).to(noise)
            if seen.shape[2]:
                drawn_from = self.recognition(torch.cat([condition, seen], 2)).to(noise)
            mean, log_variance = drawn_from.chunk(2, 2)
            plan = torch.cat([mean + noise * (log_variance / 2).exp(), condition], 2)
            plan, context = plan.where(new, state.plan), context.where(new, state.context)
            hidden = self.first_state(plan).tanh().to(noise).where(new, state.hidden)

            weights, read = attend(self.query(hidden).tanh(), encoding.pairs, encoding.pair_padding)
            read = read * real_pairs.any(2, keepdim=True)
            hidden = self.decoder(torch.cat([word, read, plan], 2), hidden)
            return State(hidden, context, plan, number), (hidden, weights, plan, prior, drawn_from)

        inputs = self.embed(tokens), opens.unsqueeze(3), numbers, given
        state, (states, weights, *notes) = unrolled(step, state, *inputs)
        on_topics = encoding.topic_padding.softmax(2).unsqueeze(1).expand(*tokens.shape, -1)
        attention = {"topics": on_topics, "nodes": weights @ encoding.ends.unsqueeze(1)}
        output = Output(self.features(self.dropout(states)))
        return Steps(state, output, attention, tuple(notes))

    def losses(self, encoding: TopicEncoding, steps: Steps, targets: Tensor) -> dict[str, Tensor]:
        """For each token: its sentence's KL if it is the first, and −log P from the plan alone."""
        real = targets != PAD
        firsts = self.opens_sentence[shifted(targets)] & real
        plan, prior, posterior = (note[firsts] for note in steps.notes)
        kl = prior.new_zeros(real.shape).masked_scatter(firsts, divergence(posterior, prior))
        bag = linear(self.bag(plan), self.embedding).to(prior).log_softmax(1)
        sentence = firsts[real].cumsum(0) - 1
        return {"kl": kl[real], "bag": -bag[sentence, targets[real]]}

    def _numbers(self, targets: Tensor) -> Tensor:
        """The sentence that each of `targets` [batch, target] belongs to."""
        return (self.opens_sentence[shifted(targets)].cumsum(1) - 1).clamp(max=_SENTENCES - 1)
