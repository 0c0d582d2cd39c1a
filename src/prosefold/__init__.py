"""prosefold folds articles into summaries."""

from prosefold.api import evaluate, load, train
from prosefold.errors import UserError

__all__ = ["UserError", "evaluate", "load", "train"]
