"""Every row's outputs to the figures, differences and samples of a comparison."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from prosefold.lab.comparison.entries import Entry
from prosefold.lab.comparison.result import Comparison, Curve, Difference, Figure, Row, Sample
from prosefold.lab.comparison.scoring import Scored, Scoring
from prosefold.metrics.intervals import FEWEST_EXAMPLES, bootstrap_intervals, paired_bootstrap
from prosefold.recipes.model_settings import Task

_SAMPLES = 100  # inputs whose outputs are kept to read and to rate


def tabulated(
    data: str,
    task: Task,
    entries: list[Entry],
    scoring: Scoring,
    curves: dict[str, Curve],
    notes: Sequence[str],
) -> Comparison:
    by_name: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_name[entry.name].append(entry)
    scored = {name: [scoring(entry.texts) for entry in own] for name, own in by_name.items()}
    examples = scoring.examples
    different = len({example.source for example in examples})
    if not (enough := different >= FEWEST_EXAMPLES):
        needed = f"they need {FEWEST_EXAMPLES} different test inputs, and this has {different}"
        notes = [f"There are no intervals and no p: {needed}.", *notes]
    caveats = (f"{entry.name} {c}." for entry in entries for c in _caveats(entry, different))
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
        rows=[_row(own, scored[name], enough) for name, own in by_name.items()],
        differences=list(_differences(scored, enough)),
        curves=curves,
        samples=samples,
        notes=(*notes, *dict.fromkeys(caveats)),
    )


def _caveats(entry: Entry, different_inputs: int) -> Iterator[str]:
    if entry.caveat:
        yield entry.caveat
    if blank := sum(not text.strip() for text in entry.texts):
        yield f"wrote nothing for {blank:,} of {len(entry.texts):,} inputs"
    elif len(set(entry.texts)) == 1 < different_inputs:
        yield "wrote the same text for every input"


def _differences(scored: dict[str, list[Scored]], enough: bool) -> Iterator[Difference]:
    for figure in next(iter(scored.values()))[0].by_example:
        means = [np.mean([one.by_example[figure] for one in own], 0) for own in scored.values()]
        tests = paired_bootstrap(means)
        for (second, first), test in zip(combinations(scored, 2), tests, strict=True):
            found = test._asdict() if enough else {"value": test.value}
            yield Difference(first=first, second=second, figure=figure, **found)


def _row(entries: list[Entry], seeds: list[Scored], enough: bool) -> Row:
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
        interval = bootstrap_intervals(values.mean(0)[:, None])[0] if enough else None
        figures[name] = figure(values.mean(1).tolist(), interval)
    figures |= {name: figure([seed.pooled[name] for seed in seeds]) for name in seeds[0].pooled}
    return Row(
        name=entries[0].name,
        figures=figures,
        weights=entries[0].weights,
        examples_seen=entries[0].examples_seen,
        training_seconds=mean("training_seconds"),
        decoding_seconds=mean("decoding_seconds"),
    )
