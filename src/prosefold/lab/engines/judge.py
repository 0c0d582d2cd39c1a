"""Whether an article supports a summary's sentences, by a pretrained entailment model."""

from collections.abc import Iterator, Sequence
from itertools import batched

import torch
import transformers

from prosefold.lab.backbones.loading import open_backbone
from prosefold.lab.devices import mixed_precision
from prosefold.metrics.copying import ngrams
from prosefold.support.errors import UserError
from prosefold.text.sentences import sentence_lines
from prosefold.text.words import is_word, split_words

_MOST_SOURCES = 3  # sentences of the article in one premise
_BATCH = 16


class Judge:
    def __init__(self, name: str, device: torch.device) -> None:
        self.backbone, self.device = open_backbone(name, None), device
        labels = {label.lower(): n for n, label in self.backbone.config.id2label.items()}
        if "entailment" not in labels:
            raise UserError(f"{name} has no label for entailment; give an NLI model as the judge")
        self.entailment = labels["entailment"]
        kind = transformers.AutoModelForSequenceClassification
        self.network = self.backbone.network(kind).to(device)

    def __call__(self, summaries: Sequence[str], articles: Sequence[str]) -> list[list[float]]:
        """For each sentence of each summary, the probability that its article entails it."""
        asked = [
            list(_questions(summary, article))
            for summary, article in zip(summaries, articles, strict=True)
        ]
        pairs = {pair for sentences in asked for pair in sentences if pair}
        ordered = sorted(pairs, key=lambda pair: (len("".join(pair)), pair))
        beliefs: dict[tuple[str, str] | None, float] = {None: 1}
        for batch in batched(ordered, _BATCH, strict=False):
            beliefs.update(zip(batch, self._entailed(batch), strict=True))
        return [[beliefs[pair] for pair in sentences] for sentences in asked]

    @torch.inference_mode()
    def _entailed(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        inputs = self.backbone.tokenize(
            *map(list, zip(*pairs, strict=True)),
            padding=True, truncation=True, max_length=self.backbone.window, return_tensors="pt",
        )  # fmt: skip
        with mixed_precision(self.device, "auto"):
            logits = self.network(**inputs.to(self.device)).logits
        return logits.float().softmax(1)[:, self.entailment].tolist()


def _questions(summary: str, article: str) -> Iterator[tuple[str, str] | None]:
    """(premise, claim) for each sentence; None for one that the article has, word for word."""
    sentences = sentence_lines(article)
    sources = list(map(_words, sentences))
    terms = list(map(_terms, sources))
    for claim in sentence_lines(summary):
        if (words := _words(claim)) in sources:
            yield None
        else:
            yield " ".join(sentences[n] for n in _covering(_terms(words), terms)), claim


def _covering(wanted: set[tuple[str, ...]], sentences: Sequence[set[tuple[str, ...]]]) -> list[int]:
    """The few sentences that together hold most of what is `wanted`, in their order."""
    chosen: list[int] = []
    while sentences and len(chosen) < _MOST_SOURCES:
        best = max(range(len(sentences)), key=lambda number: len(wanted & sentences[number]))
        if not any(len(term) == 1 for term in wanted & sentences[best]):
            break
        chosen.append(best)
        wanted = wanted - sentences[best]
    return sorted(chosen)


def _words(text: str) -> list[str]:
    return list(filter(is_word, split_words(text).keys))


def _terms(words: Sequence[str]) -> set[tuple[str, ...]]:
    """Its words, and its pairs of neighbours."""
    return {*ngrams(words, 1), *ngrams(words, 2)}
