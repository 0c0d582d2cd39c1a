"""Our summarizer: a pointer-generator that trains without a loop over steps.

Its decoder never reads its own attention. It reads the source where the last token matches, and
copy cues steer attention, so copying needs almost no learning. docs/models.md has the reasons.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot, pad

from prosefold.lab.codecs.article import COUNTS
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.codec import Codec
from prosefold.lab.layers.attention import padding_bias
from prosefold.lab.layers.contract import Encoding, Rows
from prosefold.lab.layers.copy_cues import ANY_PAIR, CUES, TRAIL, follow, sentence_bounds
from prosefold.lab.layers.decoder import Decoder, Steps, for_paths
from prosefold.lab.layers.layers import (
    LENGTH_FEATURES,
    LSTM,
    SCALES,
    BiLSTM,
    SequenceDropout,
    embed_scaled,
    fading,
    length_features,
    tanh,
)
from prosefold.lab.layers.outputs import CopyOutput
from prosefold.lab.layers.products import Linear, compute_dtype, dot, linear, mix, split_weight
from prosefold.recipes.model_settings import CuePointerSettings
from prosefold.text.vocabulary import PAD, UNKNOWN


@dataclass(frozen=True)
class ArticleEncoding(Encoding):
    memory: Tensor  # [batch, source, 2 * hidden]
    to_feed: Tensor  # [batch, source, embedding] memory times its part of `feed`
    to_output: Tensor  # [batch, source, embedding + 1] and of `output`
    salience: Tensor  # [batch, source] the logit that the summary uses this word
    padding: Tensor  # [batch, 1, 1, source] to add to attention's logits
    words: Tensor  # [batch, 1, 1, source] the ids, with -1 for padding
    bounds: Tensor  # [batch, 1, 1, 3 * source] for `follow`
    gist: Tensor  # [batch, 2 * hidden] the mean of memory

    def with_more_salience(self, bonus: Tensor) -> ArticleEncoding:
        return replace(self, salience=self.salience + bonus.to(self.salience))


@dataclass(frozen=True)
class State(Rows):
    trail: Tensor  # [batch, paths, TRAIL, source]
    hidden: Tensor  # [batch, paths, 2 * hidden]
    cell: Tensor
    written: Tensor  # [batch, paths] words so far


class CuePointer(Decoder):
    extra_losses = ("salience",)

    def __init__(self, settings: CuePointerSettings, codec: Codec) -> None:
        super().__init__(codec)
        embedding, width, scales = settings.embedding, 2 * settings.hidden, len(SCALES)
        self.word_dropout = settings.word_dropout
        self.dropout = SequenceDropout(settings.dropout)
        self.embedding = nn.Parameter(torch.randn(self.size, embedding) * embedding**-0.5)

        self.word_facts = Linear(COUNTS + 2 * scales, embedding)
        self.word_reader = BiLSTM(embedding, settings.hidden)
        self.sentence_facts = Linear(COUNTS + 2 * scales, width)
        self.sentence_reader = BiLSTM(width, settings.hidden // 2 or 1)
        self.sentence_out = Linear(2 * self.sentence_reader.hidden, width)
        self.salience = nn.Sequential(Linear(width, 64), nn.Tanh(), Linear(64, 1))

        self.first_state = Linear(width, width)
        self.feed = Linear(width + LENGTH_FEATURES, embedding)
        self.decoder = LSTM(embedding, width)
        self.query = Linear(width, width + CUES + 1)
        self.output = Linear(2 * width, embedding + 1)
        self.output_bias = nn.Parameter(torch.zeros(self.size))

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> ArticleEncoding:
        real, dtype = batch.source != PAD, compute_dtype(self.embedding)
        number = batch.details["sentence"]  # in the article; `sentence` counts within the window
        sentence = (pad(number.diff() > 0, (1, 0))).cumsum(1)
        slots = 8 * (int(sentence.max()) // 8 + 1)  # few distinct lengths mean few kernels
        members = (one_hot(sentence, slots) * real[..., None]).mT  # [batch, sentence, source]
        sizes = members.sum(2)
        stop = sizes.cumsum(1).gather(1, sentence)
        start = stop - sizes.gather(1, sentence)
        offset = (torch.arange(real.shape[1], device=self.device) - start).clamp(min=0)
        counts = batch.details["counts"].clamp(1, 32).log()
        facts = torch.cat([counts, fading(number), fading(offset)], 2).to(dtype)

        ids = self.known(batch.source)
        if self.dropout.training:
            ids = ids.masked_fill(
                torch.rand(ids.shape, device=ids.device) < self.word_dropout, UNKNOWN
            )
        words = self.word_reader(self._embed(ids) + self.word_facts(facts), real.sum(1))
        members = members.to(dtype)
        means = members / sizes.clamp(min=1)[..., None].to(dtype)
        sentences = self.dropout(means @ words) + self.sentence_facts(means @ facts)
        sentences = self.sentence_reader(sentences, (sizes > 0).sum(1))
        memory = words.baddbmm(members.mT, self.sentence_out(sentences))

        gist = ((real / real.sum(1, keepdim=True)).to(dtype)[:, None] @ memory)[:, 0]
        salience, width = self.salience(memory)[..., 0], memory.shape[2]
        return ArticleEncoding(
            source=batch.source,
            wanted=torch.zeros_like(ids[:, 0]),
            memory=memory,
            to_feed=linear(memory, split_weight(self.feed.weight, width)[0]),
            to_output=linear(memory, split_weight(self.output.weight, width)[1]),
            salience=salience,
            padding=padding_bias(batch.source, memory)[:, None],
            words=batch.source.where(real, -1)[:, None, None],
            bounds=sentence_bounds(start, stop),
            gist=gist,
        )

    def start(self, encoding: ArticleEncoding, paths: int) -> State:
        hidden = for_paths(self.first_state(encoding.gist).tanh(), paths)
        trail = hidden.new_zeros(len(hidden), paths, TRAIL, encoding.source.shape[1])
        written = encoding.source.new_zeros(len(hidden), paths)
        return State(trail, hidden, torch.zeros_like(hidden), written)

    def advance(self, encoding: ArticleEncoding, state: State, tokens: Tensor) -> Steps:
        """`feed` and `output` read mixes of the memory, which `encode` has multiplied already."""
        memory, width, known = encoding.memory, encoding.memory.shape[2], self.known(tokens)
        matches = (encoding.words == tokens.unsqueeze(3)).to(memory.dtype)
        cues, origins, trail = follow(state.trail, matches, encoding.bounds)

        written = state.written.unsqueeze(2) + self.counts_as_word.take(known).cumsum(2)
        lengths = length_features(written, encoding.wanted).to(memory.dtype)
        inputs = self._embed(known) + mix(origins, encoding.to_feed)
        inputs = inputs + linear(lengths, split_weight(self.feed.weight, width)[1], self.feed.bias)
        states, hidden, cell = self.decoder.steps(inputs, state.hidden, state.cell)
        states = self.dropout(states)

        query, gates, trust = self.query(states).split_with_sizes([width, CUES, 1], 3)
        logits = encoding.padding.add(dot(query, memory), alpha=(2 / width) ** 0.5)
        logits = logits.addcmul(1 + trust, encoding.salience.view_as(encoding.words))
        attention = logits.add((gates.unsqueeze(3) @ cues).squeeze(3), alpha=3).softmax(3)

        mixed = linear(states, split_weight(self.output.weight, width)[0], self.output.bias)
        mixed = mixed + mix(attention, encoding.to_output)
        features, gate = mixed.split_with_sizes([mixed.shape[3] - 1, 1], 3)
        output = CopyOutput(2 * self.dropout(tanh(features)), gate.squeeze(3), attention)
        state = State(trail, hidden, cell, written.select(2, -1))
        return Steps(state, output, {"source": attention})

    def projection(self) -> tuple[Tensor, Tensor]:
        return self.embedding, self.output_bias

    def losses(self, encoding: ArticleEncoding, steps: Steps, targets: Tensor) -> dict[str, Tensor]:
        """Salience is to say which words are part of a pair that the reference shares."""
        ends_pair, real = steps.state.trail[:, 0, ANY_PAIR], encoding.source != PAD
        in_pair = ends_pair.maximum(pad(ends_pair[:, 1:], (0, 1)))
        logits, goal = (t[real].to(self.embedding.dtype) for t in (encoding.salience, in_pair))
        return {"salience": binary_cross_entropy_with_logits(logits, goal, reduction="none")}

    def _embed(self, known: Tensor) -> Tensor:
        return self.dropout(embed_scaled(known, self.embedding))
