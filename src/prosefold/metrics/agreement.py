"""How far raters agree."""

from collections.abc import Iterable, Sequence

import numpy as np


def krippendorff_alpha(items: Iterable[Sequence[float]]) -> float | None:
    """For interval scores: 1 is full agreement, and 0 is chance. Each item has its raters' scores.

    None if no item has two raters, or if all their scores are one number.
    """
    shared = [np.array(scores, float) for scores in items if len(scores) > 1]
    if not shared or not (everything := np.concatenate(shared)).var():
        return None
    within = sum(len(scores) * scores.var(ddof=1) for scores in shared) / len(everything)
    return float(1 - within / everything.var(ddof=1))
