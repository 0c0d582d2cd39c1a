"""Every row's outputs to the figures, differences and samples of a comparison."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from prosefold.lab.comparison.entries import Entry
from prosefold.lab.comparison.result import Comparison, Curve, Difference, Figure, Row, Sample
from prosefold.lab.comparison.scoring import Scored, Scoring
from prosefold.metrics.intervals import bootstrap_intervals, paired_bootstrap
from prosefold.recipes.model_settings import Task

_SAMPLES = 100  # inputs whose outputs are kept to read and to rate


def tabulated(
    data: str, task: Task, entries: list[Entry], scoring: Scoring, curves: dict[str, Curve]
) -> Comparison:
    by_name: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_name[entry.name].append(entry)
    scored = {name: [scoring(entry.texts) for entry in own] for name, own in by_name.items()}
    means = {
        name: {f: np.mean([one.by_example[f] for one in seeds], 0) for f in seeds[0].by_example}
        for name, seeds in scored.items()
    }
    differences = [
        Difference(first=first, second=second, figure=figure, **test._asdict())
        for figure in means[scoring.baseline]
        for (second, first), test in zip(
            combinations(means, 2),
            paired_bootstrap([m[figure] for m in means.values()]),
            strict=True,
        )
    ]
    examples = scoring.examples
    samples = []
    for number in random.Random(1).sample(range(len(examples)), min(_SAMPLES, len(examples))):
        outputs = {name: own[0].texts[number] for name, own in by_name.items()}
        nearest = scoring.nearest(examples[number])
        name, source, reference = examples[number][:3]
        samples.append(
            Sample(id=name, source=source, reference=reference, outputs=outputs, nearest=nearest)
        )
    return Comparison(
        task=task,
        data=data,
        examples=len(examples),
        seeds=max(map(len, by_name.values())),
        signature=scoring.signature,
        rows=[_row(own, scored[name]) for name, own in by_name.items()],
        differences=differences,
        curves=curves,
        samples=samples,
    )


def _row(entries: list[Entry], seeds: list[Scored]) -> Row:
    def figure(values: Sequence[float], interval: list[float] | None = None) -> Figure:
        spread = float(np.std(values, ddof=1)) if len(values) > 1 else None
        return Figure.model_validate(
            {"value": np.mean(values), "interval": interval, "spread": spread}
        )

    def mean(field: str) -> float | None:
        values = [getattr(entry, field) for entry in entries]
        return None if None in values else float(np.mean(values))

    figures = {}
    for name in seeds[0].by_example:
        values = np.array([seed.by_example[name] for seed in seeds])
        figures[name] = figure(
            values.mean(1).tolist(), bootstrap_intervals(values.mean(0)[:, None])[0]
        )
    figures |= {name: figure([seed.pooled[name] for seed in seeds]) for name in seeds[0].pooled}
    return Row(
        name=entries[0].name,
        figures=figures,
        weights=entries[0].weights,
        examples_seen=entries[0].examples_seen,
        training_seconds=mean("training_seconds"),
        decoding_seconds=mean("decoding_seconds"),
    )
