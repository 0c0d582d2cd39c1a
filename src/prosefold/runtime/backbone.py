"""A pretrained language model: downloaded and converted once, and opened once."""

import hashlib
import json
import math
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from prosefold.runtime.architecture import Architecture
from prosefold.runtime.chat import chat_frame
from prosefold.runtime.download import Download, Progress, Report, Source, weight_files
from prosefold.runtime.language_model import ABOUT_FILE, GRAPH_FILE, TOKENIZER_FILE, LanguageModel
from prosefold.support.cache import cache_folder, made_once
from prosefold.support.errors import UserError

FORMAT = 2  # of a converted model. It is in the folder's name, so another one is converted anew


class Backbone:
    def __init__(self, given: str, bits: int = 8) -> None:
        self.source, self.bits = Source.of(given), bits
        self._model: LanguageModel | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        name, revision, folder = vars(self.source).values()
        return Backbone, (str(folder or f"{name}@{revision or ''}"), self.bits)

    def download_needed(self) -> Download | None:
        return None if self._model or self._folder().exists() else self.source.missing()

    def open(self, report: Report) -> LanguageModel:
        if self._model is None:
            folder = made_once(self._folder(), lambda new: self._convert(new, report))
            with self._lock:
                try:
                    self._model = self._model or LanguageModel(folder)
                except Exception as error:  # ONNX Runtime's have no narrower base
                    raise UserError(
                        f"{folder} cannot be opened ({str(error)[:120]}); delete it, and it will"
                        " be made again"
                    ) from error
        return self._model

    def _folder(self) -> Path:
        """A folder's model is converted again when its files change, and a hub's never."""
        name, revision, folder = vars(self.source).values()
        files = sorted(filter(Path.is_file, folder.iterdir())) if folder else []
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        key = repr((FORMAT, self.bits, folder or name, revision, stamps)).encode()
        title = folder.name if folder else name.partition("/")[2]
        return cache_folder("backbones") / f"{title[:60]}-{hashlib.sha256(key).hexdigest()[:16]}"

    def _convert(self, folder: Path, report: Report) -> None:
        from safetensors import safe_open

        from prosefold.runtime.language_graph import convert

        name = self.source.name
        source = self.source.fetch(report, self._architecture)
        architecture, weights = self._architecture(source), 0
        with self._reading():
            frame = chat_frame(source, name)
            (folder / TOKENIZER_FILE).write_bytes((source / TOKENIZER_FILE).read_bytes())
            for path in weight_files(source):
                with safe_open(path, "np") as file:
                    weights += sum(math.prod(file.get_slice(n).get_shape()) for n in file.keys())  # noqa: SIM118
        if shutil.disk_usage(folder).free < weights * self.bits // 6:
            raise UserError(f"{folder.parent} has no room for {name}; make some and try again")
        try:
            convert(
                source,
                architecture,
                folder / GRAPH_FILE,
                self.bits,
                lambda done, total: report(Progress("convert", name, done, total)),
            )
        except KeyError as error:
            raise UserError(f"{name} lacks the weights {error}; choose another model") from error
        about = {"architecture": asdict(architecture), "weights": weights, "frame": frame}
        (folder / ABOUT_FILE).write_text(json.dumps(about))

    def _architecture(self, source: Path) -> Architecture:
        with self._reading():
            return Architecture.read(source, self.source.name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UserError, ImportError:
            raise
        except Exception as error:  # those of safetensors and Jinja have no narrower base
            raise UserError(
                f"{self.source.name} is damaged, or lacks config.json, tokenizer.json or"
                f" safetensors weights ({str(error)[:120]}); fetch it again or choose another"
            ) from error
