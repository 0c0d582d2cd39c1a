"""prosefold folds documents into summaries and unfolds topics into essays."""

from importlib import import_module
from typing import TYPE_CHECKING

from prosefold.api import build_graph, compare, evaluate, load, train
from prosefold.support.errors import UserError

__version__ = "0.3.0"
__all__ = [
    "Comparison", "Essay", "Evaluation", "Graph", "Node", "Phrase", "Summarizer", "Summary",
    "Tie", "UserError", "Word", "Writer", "build_graph", "compare", "evaluate", "load", "train",
]  # fmt: skip

if TYPE_CHECKING:
    from prosefold.graph.store import Graph
    from prosefold.lab.comparison.result import Comparison
    from prosefold.metrics.evaluation import Evaluation
    from prosefold.summarize.summarizer import Summarizer
    from prosefold.summarize.summary import Phrase, Summary
    from prosefold.write.essay import Essay, Node, Tie, Word
    from prosefold.write.writer import Writer
else:
    _MODULES = {
        "Comparison": "lab.comparison.result",
        "Evaluation": "metrics.evaluation",
        "Graph": "graph.store",
        "Summarizer": "summarize.summarizer",
        "Writer": "write.writer",
        **dict.fromkeys(["Phrase", "Summary"], "summarize.summary"),
        **dict.fromkeys(["Essay", "Node", "Tie", "Word"], "write.essay"),
    }

    def __getattr__(name):
        """A type is imported on its first use, so that a command loads only what it needs."""
        if name not in _MODULES:
            raise AttributeError(f"module 'prosefold' has no attribute '{name}'")
        return getattr(import_module(f"prosefold.{_MODULES[name]}"), name)
