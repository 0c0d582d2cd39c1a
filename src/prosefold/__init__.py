"""prosefold folds articles into summaries and unfolds topics into essays."""

from prosefold.api import build_graph, evaluate, load, train
from prosefold.errors import UserError

__all__ = ["UserError", "build_graph", "evaluate", "load", "train"]
