"""The one scorer of summaries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prosefold.corpus.example import Example
from prosefold.metrics.copying import ArticleIndex
from prosefold.metrics.evaluation import Evaluation
from prosefold.metrics.intervals import named_intervals
from prosefold.metrics.rouge import Rouge
from prosefold.text.words import split_words

JUDGE = "cross-encoder/nli-deberta-v3-xsmall"
BELIEVED = 0.95  # a judge is lenient to copied words: at 0.5 it passes two false sentences in three


def score_summaries(
    outputs: Sequence[str], examples: Sequence[Example], skipped: int
) -> Evaluation:
    """Scores `outputs`, beside lead-3 and the references themselves."""
    references = [example.target for example in examples]
    leads = []
    totals: dict[str, dict[str, np.ndarray]] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for output, example in zip(outputs, examples, strict=True):
        article = ArticleIndex(split_words(example.source))
        leads.append(article.lead(3))
        texts = {"outputs": output, "lead-3": leads[-1], "references": example.target}
        for system, text in texts.items():
            for name, count in article.tally(text).items():
                totals[system][name] += count
    figures = {
        system: {
            name: float(part / max(whole, 1) * (1 if name == "words" else 100))
            for name, (part, whole) in counts.items()
        }
        for system, counts in totals.items()
    }

    rouge = Rouge.suited_to(references)
    scores, lead_scores = rouge.score(outputs, references), rouge.score(leads, references)
    for system, values in (("outputs", scores), ("lead-3", lead_scores)):
        figures[system] = (
            dict(zip(rouge.names, values.mean(0).tolist(), strict=True)) | figures[system]
        )
    intervals = named_intervals(rouge.names, scores)
    return Evaluation(
        figures.pop("outputs"), intervals, figures, len(examples), skipped, rouge.signature
    )


def with_support(scored: Evaluation, beliefs: Sequence[Sequence[float]], judge: str) -> Evaluation:
    """Adds `unentailed`: the mean share of a summary's sentences that `judge` does not believe."""
    doubted = [sum(belief < BELIEVED for belief in row) / max(len(row), 1) for row in beliefs]
    shares = 100 * np.array(doubted)[:, None]
    return replace(
        scored,
        figures={**scored.figures, "unentailed": float(shares.mean())},
        intervals=scored.intervals | named_intervals(["unentailed"], shares),
        signature=f"{scored.signature}|judge:{judge}",
    )
