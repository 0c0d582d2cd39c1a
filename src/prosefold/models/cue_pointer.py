"""Our summarizer: a pointer-generator that trains without a loop over steps.

Its decoder never reads its own attention. It reads the source where the last token matches, and
copy cues steer attention, so copying needs almost no learning. docs/models.md has the reasons.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot, pad

from prosefold.batching.article import COUNTS
from prosefold.batching.batch import Batch
from prosefold.batching.codec import Codec
from prosefold.models.contract import Encoding, Generator, Scores, shifted
from prosefold.models.copy_cues import CUES, Trail, follow
from prosefold.models.distribution import Distribution
from prosefold.models.layers import (
    LENGTH_FEATURES,
    LSTM,
    SCALES,
    BiLSTM,
    SequenceDropout,
    compute_dtype,
    embed_scaled,
    fading,
    length_features,
)
from prosefold.models.outputs import CopyOutput
from prosefold.recipes.schema import CuePointerSettings
from prosefold.text.vocabulary import PAD, UNKNOWN


@dataclass(frozen=True)
class ArticleEncoding(Encoding):
    memory: Tensor  # [batch, source, 2 * hidden]
    salience: Tensor  # [batch, source] the logit that the summary uses this word
    sentence_start: Tensor  # [batch, source]
    sentence_stop: Tensor  # [batch, source]
    gist: Tensor  # [batch, 2 * hidden] the mean of memory


@dataclass(frozen=True)
class State(Trail):
    hidden: Tensor  # [batch, paths, 2 * hidden]
    cell: Tensor
    written: Tensor  # [batch, paths] words so far


class CuePointer(Generator):
    extra_losses = ("salience",)

    def __init__(self, settings: CuePointerSettings, codec: Codec) -> None:
        super().__init__(codec)
        embedding, width, scales = settings.embedding, 2 * settings.hidden, len(SCALES)
        self.word_dropout = settings.word_dropout
        self.dropout = SequenceDropout(settings.dropout)
        self.embedding = nn.Parameter(torch.randn(self.size, embedding) * embedding**-0.5)

        self.word_facts = nn.Linear(COUNTS + 2 * scales, embedding)
        self.word_reader = BiLSTM(embedding, settings.hidden)
        self.sentence_facts = nn.Linear(COUNTS + 2 * scales, width)
        self.sentence_reader = BiLSTM(width, settings.hidden // 2 or 1)
        self.sentence_out = nn.Linear(2 * self.sentence_reader.hidden, width)
        self.salience = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 1))

        self.first_state = nn.Linear(width, width)
        self.feed = nn.Linear(width + LENGTH_FEATURES, embedding)
        self.decoder = LSTM(embedding, width)
        self.query = nn.Linear(width, width + CUES + 1)
        self.output = nn.Linear(2 * width, embedding + 1)
        self.output_bias = nn.Parameter(torch.zeros(self.size))

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> ArticleEncoding:
        real, dtype = batch.source != PAD, compute_dtype(self.embedding)
        number = batch.details["sentence"]  # in the article; `sentence` counts within the window
        sentence = (pad(number.diff() > 0, (1, 0))).cumsum(1)
        members = (one_hot(sentence) * real[..., None]).mT  # [batch, sentence, source]
        sizes = members.sum(2)
        stop = sizes.cumsum(1).gather(1, sentence)
        start = stop - sizes.gather(1, sentence)
        offset = (torch.arange(real.shape[1], device=self.device) - start).clamp(min=0)
        counts = batch.details["counts"].clamp(1, 32).log()
        facts = torch.cat([counts, fading(number), fading(offset)], 2).to(dtype)

        ids = batch.source
        if self.training:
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
        salience = self.salience(memory)[..., 0]
        return ArticleEncoding(
            batch.source, torch.zeros_like(ids[:, 0]), memory, salience, start, stop, gist
        )

    def emphasized(self, encoding: ArticleEncoding, bonus: Tensor) -> ArticleEncoding:
        return replace(encoding, salience=encoding.salience + bonus.to(encoding.salience))

    def start(self, encoding: ArticleEncoding, paths: int) -> State:
        hidden = self.first_state(encoding.gist).tanh()[:, None].expand(-1, paths, -1)
        nothing = hidden.new_zeros(len(hidden), paths, encoding.source.shape[1])
        written = encoding.source.new_zeros(len(hidden), paths)
        return State(nothing, nothing, nothing, nothing, hidden, torch.zeros_like(hidden), written)

    def score(self, encoding: ArticleEncoding, targets: Tensor) -> Scores:
        state = self.start(encoding, targets.shape[1])
        state, output = self._advance(encoding, state, shifted(targets))
        log_probs = output.log_probs(self.embedding, self.output_bias, encoding.source, targets)
        soft_words = partial(output.soft_words, self.embedding, self.output_bias, encoding.source)
        ends_pair = state.any_pair[:, 0]
        in_pair = ends_pair.maximum(pad(ends_pair[:, 1:], (0, 1))).to(log_probs.dtype)
        real = encoding.source != PAD
        logits = encoding.salience.to(log_probs.dtype)
        salience = binary_cross_entropy_with_logits(logits[real], in_pair[real])
        return Scores(log_probs, soft_words, {"salience": salience})

    def step(
        self, encoding: ArticleEncoding, state: State, tokens: Tensor
    ) -> tuple[State, Distribution, Tensor]:
        state, output = self._advance(encoding, state, tokens[..., None])
        distribution = output.distribution(self.embedding, self.output_bias, encoding.source)
        return state, distribution, output.attention[:, :, 0]

    def _advance(
        self, encoding: ArticleEncoding, state: State, tokens: Tensor
    ) -> tuple[State, CopyOutput]:
        """Reads `tokens` [batch, paths, steps]: all the steps in training, one in search."""
        memory, shape = encoding.memory, tokens.shape
        padding = (encoding.source == PAD)[:, None, None]
        source = encoding.source[:, None, None].masked_fill(padding, -1).int()
        matches = (source == tokens[..., None].int()).to(memory.dtype)
        bounds = encoding.sentence_start, encoding.sentence_stop
        cues, origins, trail = follow(state, matches, bounds)

        written = state.written[..., None] + self.word_counts(tokens).cumsum(2)
        lengths = length_features(written, encoding.wanted)
        read = (origins.flatten(1, 2) @ memory).unflatten(1, shape[1:])
        inputs = self._embed(tokens) + self.feed(torch.cat([read, lengths.to(read)], 3))
        states, hidden, cell = self.decoder(
            *(t.flatten(0, 1) for t in (inputs, state.hidden, state.cell))
        )
        states = self.dropout(states).unflatten(0, shape[:2])

        width = memory.shape[2]
        query, gates, trust = self.query(states).split([width, CUES, 1], 3)
        logits = ((query * (2 / width) ** 0.5).flatten(1, 2) @ memory.mT).unflatten(1, shape[1:])
        logits = logits.addcmul(1 + trust, encoding.salience[:, None, None])
        for gate, cue in zip((3 * gates).split(1, 3), cues, strict=True):
            logits = logits.addcmul(gate, cue)
        attention = (logits + padding.to(logits.dtype) * -1e4).softmax(3)

        context = (attention.flatten(1, 2).to(memory.dtype) @ memory).unflatten(1, shape[1:])
        mixed = self.output(torch.cat([states, context], 3))
        output = CopyOutput(2 * self.dropout(mixed[..., :-1].tanh()), mixed[..., -1], attention)
        hidden, cell = hidden.unflatten(0, shape[:2]), cell.unflatten(0, shape[:2])
        return State(**vars(trail), hidden=hidden, cell=cell, written=written[..., -1]), output

    def _embed(self, ids: Tensor) -> Tensor:
        return self.dropout(embed_scaled(self.known(ids), self.embedding))
