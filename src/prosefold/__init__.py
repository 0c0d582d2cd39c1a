"""prosefold folds articles into summaries and unfolds topics into essays."""

from prosefold.api import build_graph, compare, evaluate, load, train
from prosefold.support.errors import UserError

__all__ = ["UserError", "build_graph", "compare", "evaluate", "load", "train"]
