"""One scorer for all the rows of a comparison, and the trivial baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prosefold.corpus.example import Example
from prosefold.documents.plain import read_plain
from prosefold.metrics.essays import EssayScorer, topic_set
from prosefold.metrics.nearest import Nearest
from prosefold.metrics.rouge import Rouge
from prosefold.summarize.lead import lead
from prosefold.summarize.reading import Reading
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
        return [lead(Reading.of(read_plain(example.source))).text for example in self.examples]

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
        self._nearest = Nearest(list(map(topic_set, training or examples)))

    def trivial(self) -> list[str]:
        if self.training:
            return [self.nearest(example, 1)[0] for example in self.examples]
        return list(map(self._nearest_other, self.scorer.topics))

    def __call__(self, texts: Sequence[str]) -> Scored:
        outputs = list(map(self.scorer.split, texts))
        by_example = {"bleu": np.array(self.scorer.bleus(outputs))}
        if self.training:
            by_example["novelty"] = np.array(self.scorer.novelties(outputs))
        return Scored(by_example, self.scorer.pooled(outputs))

    def nearest(self, example: Example, count: int = 10) -> list[str]:
        """The training essays whose topics are nearest to its own."""
        found = self._nearest(topic_set(example), count) if self.training else []
        return [self.training[number].target for number in found]

    def _nearest_other(self, topics: frozenset[str]) -> str:
        """Among the test essays, but for those on the same topics: they are its references."""
        ranked = self._nearest(topics, len(self.examples))
        others = (self.examples[n].target for n in ranked if self.scorer.topics[n] != topics)
        return next(others, "")


Scoring = SummaryScoring | EssayScoring
