"""The network of `summarizer`: how likely a reference is to take up each word of a document.

A batch is its documents end to end, with no padding, so a book can stand beside a news story.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.document_codec import DocumentCodec
from prosefold.lab.codecs.item import Item
from prosefold.lab.layers.contract import Network
from prosefold.recipes.model_settings import SelectorSettings
from prosefold.summarize.features import LEVELS, SENTENCE_FEATURES, WORD_FEATURES
from prosefold.text.vocabulary import UNKNOWN

_SCALE = 1 / 48  # of the features, which are bytes
_FIRST_RATE = -3.5


class WordScorer(Network):
    codec: DocumentCodec

    def __init__(self, settings: SelectorSettings, codec: DocumentCodec) -> None:
        super().__init__(codec)
        self.settings, width = settings, settings.hidden
        self.embedding = nn.Parameter(0.3 * torch.randn(codec.size, settings.embedding))
        self.from_words = nn.Linear(settings.embedding + WORD_FEATURES, width)
        self.from_sentences = nn.Linear(SENTENCE_FEATURES, 2 * width)
        self.first = _Convolution(width, 1)
        self.rounds = nn.ModuleList(_Round(width, 2 ** (1 + n % 2)) for n in range(settings.rounds))
        self.last = _Convolution(width, 1)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, LEVELS + 1))

    def forward(
        self, ids: Tensor, of_words: Tensor, of_sentences: Tensor, sentences: Tensor, stems: Tensor,
        documents: Tensor | None = None,
    ) -> Tensor:  # fmt: skip
        """Gives [word, LEVELS + 1] rates: for its stem once, twice and three times, and its pair.

        `ids`, `sentences` and `stems` are [word]; `documents` is [sentence], if there are several.
        """
        embedded = functional.embedding(ids, self.embedding)
        embedded = functional.dropout(embedded, self.settings.dropout, self.training)
        words = self.from_words(torch.cat([embedded, of_words.to(embedded) * _SCALE], 1))
        states = self.from_sentences(of_sentences.to(embedded) * _SCALE)
        owners = None if documents is None else documents[sentences]
        words = self.first(words, owners)
        for each in self.rounds:
            words, states = each(words, states, sentences, stems, documents, owners)
        logits = self.head(self.last(words, owners)).to(embedded)
        return functional.softplus(logits + _FIRST_RATE)

    def train_with(self, dropout: bool) -> None:
        self.train(dropout)

    def batch(self, items: Sequence[Item], seeds: Sequence[int] | None = None) -> Batch:
        """Its details are `forward`'s inputs, `pairs`, and what the references hold."""
        fields = {name: [item.details[name] for item in items] for name in items[0].details}
        for name, counts in (("stems", "held_stems"), ("pairs", "held_pairs")):
            offsets = np.cumsum([0, *map(len, fields[counts])])
            fields[name] = [own + at for own, at in zip(fields[name], offsets, strict=False)]
        arrays = {name: np.concatenate(parts) for name, parts in fields.items()}
        lengths = arrays["lengths"]
        arrays["sentences"] = np.arange(len(lengths)).repeat(lengths)
        arrays["documents"] = np.arange(len(items)).repeat(list(map(len, fields["lengths"])))
        arrays["source"] = np.concatenate([item.source for item in items]).astype(np.int64)
        arrays["target"] = np.concatenate([item.target for item in items])
        tensors = {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()}
        return Batch(items, tensors.pop("source"), tensors.pop("target"), tensors, seeds)

    def rates(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """[stem, LEVELS] and [pair]: the sums of their words' rates.

        In training some words are hidden, and all of some documents', as in another language.
        """
        ids, details = batch.source, batch.details
        if self.training:
            foreign = torch.rand(len(batch.items), device=ids.device) < self.settings.foreign_share
            hidden = torch.rand(len(ids), device=ids.device) < self.settings.word_dropout
            hidden |= foreign[details["documents"][details["sentences"]]]
            ids = ids.masked_fill(hidden & (self.counts_as_word[ids] > 0), UNKNOWN)
        names = "of_words", "of_sentences", "sentences", "stems", "documents"
        rates = self(ids, *(details[name] for name in names))
        return (
            sums(rates[:, :LEVELS], details["stems"], len(details["held_stems"])),
            sums(rates[:, LEVELS], details["pairs"], len(details["held_pairs"])),
        )


class _Convolution(nn.Module):
    """Each row takes in the two that stand `reach` from it in its own document."""

    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.reach, self.norm = reach, nn.LayerNorm(width)
        self.inner, self.outer = nn.Linear(3 * width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, owners: Tensor | None) -> Tensor:
        own, reach = self.norm(x), self.reach
        padded = functional.pad(own, (0, 0, reach, reach))
        before, after = padded[: -2 * reach], padded[2 * reach :]
        if owners is not None:
            around = functional.pad(owners, (reach, reach), value=-1)
            before = before * (around[: -2 * reach] == owners)[:, None]
            after = after * (around[2 * reach :] == owners)[:, None]
        return x + self.outer(self.inner(torch.cat([before, own, after], 1)).relu())


class _Round(nn.Module):
    """Words hear from their neighbours, the sentences around them, and their stem's other uses."""

    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.of_words = _Convolution(width, reach)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.of_sentences = nn.ModuleList(_Convolution(2 * width, reach) for reach in (1, 2))
        self.of_document = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, 2 * width))
        self.of_stems = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )

    def forward(
        self, words: Tensor, states: Tensor, sentences: Tensor, stems: Tensor,
        documents: Tensor | None, owners: Tensor | None,
    ) -> tuple[Tensor, Tensor]:  # fmt: skip
        """`words` is [word, width], and `states` [sentence, 2 * width]."""
        words = self.of_words(words, owners)
        states = states + self.up(_means(words, sentences))
        if documents is None:
            states = states + self.of_document(states.mean(0, keepdim=True))
        else:
            states = states + self.of_document(_means(states, documents)).index_select(0, documents)
        for convolution in self.of_sentences:
            states = convolution(states, documents)
        words = words + self.down(states).index_select(0, sentences)
        return words + self.of_stems(_means(words, stems)).index_select(0, stems), states


def sums(rows: Tensor, groups: Tensor, count: int) -> Tensor:
    """[row, ...] to [group, ...]."""
    return rows.new_zeros(count, *rows.shape[1:]).index_add(0, groups, rows)


def _means(rows: Tensor, groups: Tensor) -> Tensor:
    """[row, width] to [group, width]. Every group has a row."""
    add = (
        _ExportedAdd.apply
        if torch.onnx.is_in_onnx_export()
        else lambda to, at, x: to.index_add(0, at, x)
    )
    rows = rows.to(torch.promote_types(rows.dtype, torch.float32))
    count: Any = groups.max() + 1  # a tensor, so that the exported size varies
    totals = add(rows.new_zeros(count, rows.shape[1]), groups, rows)
    return totals / add(rows.new_zeros(count, 1), groups, torch.ones_like(rows[:, :1]))


class _ExportedAdd(torch.autograd.Function):
    """torch exports `index_add` as if no index came twice."""

    @staticmethod
    def forward(_: Any, totals: Tensor, groups: Tensor, rows: Tensor) -> Tensor:
        return totals.index_add(0, groups, rows)

    @staticmethod
    def symbolic(graph: Any, totals: Any, groups: Any, rows: Any) -> Any:
        places = graph.op("Unsqueeze", groups, graph.op("Constant", value_t=torch.tensor([1])))
        return graph.op("ScatterND", totals, places, rows, reduction_s="add")
