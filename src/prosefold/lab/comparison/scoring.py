"""One scorer for all the rows of a comparison, and the trivial baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prosefold.corpus.example import Example
from prosefold.metrics.essays import EssayScorer, topic_set
from prosefold.metrics.nearest import Nearest
from prosefold.metrics.rouge import Rouge
from prosefold.summarize.quoting import lead
from prosefold.support.arrays import Array
from prosefold.text.words import is_word, split_words


@dataclass(frozen=True)
class Scored:
    by_example: dict[str, Array]  # the first is the main figure
    pooled: dict[str, float]


class SummaryScoring:
    baseline = "lead-3"

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples, self.references = examples, [example.target for example in examples]
        self.rouge = Rouge.suited_to(self.references)
        self.signature = self.rouge.signature

    def trivial(self) -> list[str]:
        return [lead(example.source).text for example in self.examples]

    def __call__(self, texts: Sequence[str]) -> Scored:
        scores = dict(
            zip(self.rouge.names, self.rouge.score(texts, self.references).T, strict=True)
        )
        words = [sum(map(is_word, split_words(text).keys)) for text in texts]
        return Scored(scores, {"words": float(np.mean(words))})

    def nearest(self, example: Example) -> list[str]:
        return []


class EssayScoring:
    baseline = "nearest essay"

    def __init__(self, examples: Sequence[Example], training: Sequence[Example]) -> None:
        self.examples, self.training = examples, training
        self.scorer = EssayScorer(examples, training)
        self.signature = self.scorer.signature
        self._nearest = Nearest(list(map(topic_set, training)))

    def trivial(self) -> list[str]:
        return [self.nearest(example, 1)[0] for example in self.examples]

    def __call__(self, texts: Sequence[str]) -> Scored:
        outputs = list(map(self.scorer.split, texts))
        by_example = {"bleu": self.scorer.bleus(outputs), "novelty": self.scorer.novelties(outputs)}
        return Scored({n: np.array(v) for n, v in by_example.items()}, self.scorer.pooled(outputs))

    def nearest(self, example: Example, count: int = 10) -> list[str]:
        """The training essays whose topics are nearest to its own."""
        return [self.training[n].target for n in self._nearest(topic_set(example), count)]


Scoring = SummaryScoring | EssayScoring
