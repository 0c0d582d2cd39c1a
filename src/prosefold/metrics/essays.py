"""The one scorer of essays."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np

from prosefold.corpus.example import Example
from prosefold.corpus.topics import topics_of
from prosefold.metrics.essay_figures import Novelty, References, Text, distinct
from prosefold.metrics.essay_words import EssayWords
from prosefold.metrics.evaluation import Evaluation, signed
from prosefold.metrics.intervals import named_intervals
from prosefold.text.words import has_chinese, is_word


class EssayScorer:
    """Scores one output for each of `examples`. Novelty needs the `training` essays."""

    def __init__(self, examples: Sequence[Example], training: Sequence[Example] = ()) -> None:
        self.split = EssayWords([example.target for example in chain(examples, training)])
        self.topics = [topic_set(example) for example in examples]
        self.references = [self.split(example.target) for example in examples]
        by_topics = defaultdict(list)
        for topics, reference in zip(self.topics, self.references, strict=True):
            by_topics[topics].append(reference)
        self.groups = {topics: References(essays) for topics, essays in by_topics.items()}
        known = [(topic_set(example), self.split(example.target)) for example in training]
        self.novelty = Novelty(known) if known else None
        self.signature = signed(
            "bleu:bigram,same-topics|standard_bleu:corpus,4-gram,own-reference|case:lower"
            f"|tokens:{'corpus' if self.split.as_corpus else 'words'}|novelty:{len(training)}"
        )

    def pooled(self, outputs: Sequence[Text]) -> dict[str, float]:
        """The figures that are not means over examples. Percentages, but for `words`."""
        rows = list(zip(self.topics, outputs, strict=True))
        used = [self._appears(topic, output) for topics, output in rows for topic in topics]
        return {
            "dist1": 100 * distinct(outputs, 1),
            "dist2": 100 * distinct(outputs, 2),
            "coverage": 100 * sum(used) / max(len(used), 1),
            "words": float(np.mean([sum(map(is_word, output)) for output in outputs])),
        }

    def bleus(self, outputs: Sequence[Text]) -> list[float]:
        rows = zip(self.topics, outputs, strict=True)
        return [100 * self.groups[topics].bleu(output) for topics, output in rows]

    def novelties(self, outputs: Sequence[Text]) -> list[float]:
        assert self.novelty is not None
        return [100 * self.novelty(*row) for row in zip(self.topics, outputs, strict=True)]

    def _appears(self, topic: str, output: Text) -> bool:
        if has_chinese(topic):
            return topic.replace(" ", "") in "".join(output)
        return f" {' '.join(self.split(topic))} " in f" {' '.join(output)} "


def score_essays(
    texts: Sequence[str], examples: Sequence[Example], training: Sequence[Example], skipped: int
) -> Evaluation:
    """Scores `texts`, beside the references themselves."""
    from sacrebleu.metrics.bleu import BLEU

    scorer = EssayScorer(examples, training)
    outputs = list(map(scorer.split, texts))
    by_example, of_references = {"bleu": scorer.bleus(outputs)}, scorer.pooled(scorer.references)
    figures: dict[str, float | None] = {"bleu": float(np.mean(by_example["bleu"]))}
    figures |= {**scorer.pooled(outputs), "novelty": None}
    if training:
        by_example["novelty"] = scorer.novelties(outputs)
        figures["novelty"] = float(np.mean(by_example["novelty"]))
        of_references["novelty"] = float(np.mean(scorer.novelties(scorer.references)))
    joined = [[" ".join(words) for words in side] for side in (outputs, scorer.references)]
    figures["standard_bleu"] = (
        BLEU(tokenize="none", force=True).corpus_score(joined[0], joined[1:]).score
    )

    named = named_intervals(by_example, np.array(list(by_example.values())).T)
    return Evaluation(
        figures, named, {"references": of_references}, len(examples), skipped, scorer.signature
    )


def topic_set(example: Example) -> frozenset[str]:
    return frozenset(topics_of(example.source.lower()))
