"""A converted language model, run a step at a time on ONNX Runtime."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from prosefold.runtime.architecture import Architecture
from prosefold.runtime.chat import Chat
from prosefold.support.arrays import Array

GRAPH_FILE, ABOUT_FILE, TOKENIZER_FILE = "model.onnx", "about.json", "tokenizer.json"


class LanguageModel:
    """It holds no text's state, so any number of threads may share it."""

    def __init__(self, folder: Path) -> None:
        about = json.loads((folder / ABOUT_FILE).read_bytes())
        self.architecture, self.weights = Architecture(**about["architecture"]), about["weights"]
        self.chat = Chat(folder / TOKENIZER_FILE, about["frame"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _threads()
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(
            folder / GRAPH_FILE, options, providers=["CPUExecutionProvider"]
        )

    @property
    def bytes_a_token(self) -> int:
        """Of the keys and values that are kept."""
        model = self.architecture
        return 4 * 2 * model.layers * model.shared_heads * model.head_width


class Rows:
    """The keys and values of some texts under way, updated in place.

    A row is told its position at each step, so going back in its text costs nothing.
    """

    def __init__(self, model: LanguageModel, rows: int, room: int) -> None:
        own, self._session = model.architecture, model.session
        shape = rows, own.shared_heads, room, own.head_width
        self._caches = [np.zeros(shape, np.float32) for _ in range(2 * own.layers)]
        self._bound: tuple[slice, Any] | None = None

    def read(self, row: int, tokens: Sequence[int]) -> Array:
        """Starts a row on a text. Gives the logits [vocabulary] of what follows it."""
        return self._run(slice(row, row + 1), [tokens], [len(tokens) - 1])[0]

    def step(self, texts: Sequence[Sequence[int]]) -> Array:
        """Logits [row, vocabulary] for the first rows, which have read all but their last token."""
        last = [len(text) - 1 for text in texts]
        return self._run(slice(0, len(texts)), [text[-1:] for text in texts], last)

    def move(self, source: int, target: int) -> None:
        for cache in self._caches:
            cache[target] = cache[source]

    def _run(self, rows: slice, tokens: Sequence[Sequence[int]], last: list[int]) -> Array:
        if self._bound is None or self._bound[0] != rows:
            self._bound = rows, self._bind(rows)
        binding = self._bound[1]
        binding.bind_cpu_input("tokens", np.array(tokens, np.int64))
        binding.bind_cpu_input("last", np.array(last, np.int32))
        binding.bind_cpu_input("longest", np.array(max(last) + 1, np.int32))
        self._session.run_with_iobinding(binding)
        return binding.get_outputs()[0].numpy()[:, 0].copy()

    def _bind(self, rows: slice) -> Any:
        binding = self._session.io_binding()
        binding.bind_output("logits")
        for number, cache in enumerate(self._caches):
            place = "cpu", 0, np.float32, cache[rows].shape, cache[rows].ctypes.data
            binding.bind_input(f"past{number}", *place)
            binding.bind_output(f"present{number}", *place)
        return binding


def _threads() -> int:
    """As OMP_NUM_THREADS says, or else the cores that this process may use. 0 is all of them."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return int(asked)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return 0 if allowed == os.cpu_count() else allowed or 0
