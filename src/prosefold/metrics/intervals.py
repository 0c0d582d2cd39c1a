"""How sure a mean is."""

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000


def bootstrap_intervals(values: NDArray[np.float64]) -> list[list[float]]:
    """The 95% percentile interval, [low, high], of each column's mean in [example, figure]."""
    random, count = np.random.default_rng(0), len(values)
    draws = (
        np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    means = [times @ values / count for times in draws]
    return np.percentile(means, [2.5, 97.5], axis=0).T.tolist()
