"""How sure a mean is, and a difference of two."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from prosefold.support.arrays import Array

RESAMPLES = 1000
FEWEST_EXAMPLES = 20  # with fewer, the bootstrap's intervals are far too narrow


class PairedTest(NamedTuple):
    value: float
    interval: tuple[float, float]
    p: float  # two-sided


def bootstrap_intervals(values: Array) -> list[list[float]]:
    """The 95% percentile interval, [low, high], of each column's mean in [example, figure]."""
    return np.percentile(_resampled_means(values), [2.5, 97.5], axis=0).T.tolist()


def named_intervals(names: Iterable[str], values: Array) -> dict[str, list[float]]:
    """Those of the columns of [example, figure], or none if the examples are too few."""
    enough = len(values) >= FEWEST_EXAMPLES
    return dict(zip(names, bootstrap_intervals(values), strict=True)) if enough else {}


def paired_bootstrap(systems: Sequence[Array]) -> list[PairedTest]:
    """The later less the earlier, for each of the `combinations` of two `systems` [example]."""
    values = np.stack(systems, 1)
    means, tests = _resampled_means(values), []
    for earlier, later in combinations(range(len(systems)), 2):
        gaps = means[:, later] - means[:, earlier]
        low, high = np.percentile(gaps, [2.5, 97.5]).tolist()
        other_side = min((gaps <= 0).sum(), (gaps >= 0).sum())
        value = (values[:, later] - values[:, earlier]).mean()
        p = min(1, 2 * (other_side + 1) / (RESAMPLES + 1))
        tests.append(PairedTest(float(value), (low, high), float(p)))
    return tests


def _resampled_means(values: Array) -> Array:
    """[resample, column]; all columns meet the same resamples."""
    random, count = np.random.default_rng(0), len(values)
    draws = (
        np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    return np.array([(times[:, None] * values).sum(0) / count for times in draws])
