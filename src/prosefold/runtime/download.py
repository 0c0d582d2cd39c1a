"""A pretrained model's files, from a folder or the hub. No code or pickle is ever fetched."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from prosefold.support.errors import UserError

_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
_WEIGHTS = ["model.safetensors", "model.safetensors.index.json", "model-*.safetensors"]


class Download(NamedTuple):
    name: str
    size: int  # in bytes


class Progress(NamedTuple):
    stage: Literal["download", "convert"]
    name: str
    done: int  # bytes, or tensors
    total: int


Report = Callable[[Progress], None]


class DownloadError(UserError):
    """The hub could not be reached, or would not give the model."""


@dataclass(frozen=True)
class Source:
    """Where a model comes from: a folder, or else the hub."""

    name: str
    revision: str | None = None
    folder: Path | None = None

    @classmethod
    def of(cls, given: str) -> Source:
        """A folder, NAME or NAME@revision. A mistyped path never turns into a download."""
        path = Path(given).expanduser()
        if given and path.is_dir():
            return cls(given, folder=path.resolve())
        name, _, revision = given.partition("@")
        if name.count("/") != 1 or name.startswith((".", "/", "~")) or path.parent.is_dir():
            raise UserError(f"there is no folder {given}; give a model's folder or its hub name")
        return cls(name, revision or None)

    def local(self) -> Path | None:
        """Its folder, if every file is at hand. The network is not asked."""
        if self.folder:
            return self.folder
        from huggingface_hub import try_to_load_from_cache

        with self._asking():
            config = try_to_load_from_cache(self.name, "config.json", revision=self.revision)
        folder = Path(config).parent if isinstance(config, str) else None
        needed = [*weight_files(folder), *(folder / name for name in _FILES[:3])] if folder else []
        return folder if all(map(Path.exists, needed)) else None

    def missing(self) -> Download | None:
        size = 0 if self.local() else sum(f.file_size for f in self._listing() if f.will_download)
        return Download(self.name, size) if size else None

    def fetch(self, report: Report, check: Callable[[Path], object]) -> Path:
        """Its folder. `check` sees that with only the config in it, and may refuse the rest."""
        if folder := self.local():
            return folder
        from huggingface_hub import hf_hub_download

        files = {file.filename: file for file in self._listing()}
        if "config.json" not in files:
            raise UserError(f"{self.name} has no config.json; choose a model for transformers")
        commit = files["config.json"].commit_hash
        with self._asking():
            config = hf_hub_download(self.name, "config.json", revision=commit, tqdm_class=_bar())
        check(folder := Path(config).parent)
        wanted = [file for file in files.values() if file.will_download]
        total = sum(file.file_size for file in wanted)
        done = sum(file.file_size for file in wanted if file.filename == "config.json")
        stops: list[BaseException] = []  # the caller's own, which are no fault of the network

        def advance(size: int) -> None:
            nonlocal done
            done += size
            try:
                report(Progress("download", self.name, min(done, total), total))
            except Exception as stop:
                stops.append(stop)
                raise

        if total:
            advance(0)
        for file in wanted:
            with self._asking(stops):
                hf_hub_download(self.name, file.filename, revision=commit, tqdm_class=_bar(advance))
        return folder

    def _listing(self) -> list[Any]:
        from huggingface_hub import snapshot_download

        with self._asking():
            return snapshot_download(
                self.name,
                revision=self.revision,
                allow_patterns=_FILES + _WEIGHTS,
                dry_run=True,
                tqdm_class=_bar(),
            )

    @contextmanager
    def _asking(self, stops: list[BaseException] | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the client's errors have no common base
            if stops:
                raise stops[0] from None
            raise DownloadError(f"{self.name} cannot be downloaded: {cause_of(error)}") from error


def weight_files(folder: Path) -> list[Path]:
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return [folder / "model.safetensors"]
    names = json.loads(index.read_bytes())["weight_map"].values()
    return [folder / name for name in sorted({Path(name).name for name in names})]


def cause_of(error: BaseException | None) -> str:
    """Why the hub's client failed, and the cure."""
    from huggingface_hub.errors import GatedRepoError, OfflineModeIsEnabled

    while error:
        if isinstance(error, GatedRepoError):
            return "it is gated; accept its terms on its page on the hub, then run `hf auth login`"
        if isinstance(error, OfflineModeIsEnabled):
            return "offline mode is on; unset HF_HUB_OFFLINE for one run"
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404) or type(error).__name__ == "HFValidationError":
            return "the hub lacks it or refuses it; check its name, and that you have access"
        if isinstance(error, OSError) and error.errno == 28:
            return "the disk is full; make room and try again"
        error = error.__cause__
    return "the hub cannot be reached; check the network and try again"


def _bar(advance: Callable[[int], None] = lambda size: None) -> Any:
    """The hub's client tells its progress only to a bar. This one draws nothing."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, n: float = 1) -> None:
            advance(int(n))

    return Bar


class PrintedProgress:
    """A `Report` for standard error: what is about to happen, then how far it is."""

    def __init__(self) -> None:
        self.stage, self.percent = "", 0

    def __call__(self, progress: Progress) -> None:
        stage, name, done, total = progress
        if stage != self.stage:
            self.stage, self.percent = stage, 0
            size = f"{total / 1e6:,.0f} MB"
            task = f"downloading {name} ({size})" if stage == "download" else f"converting {name}"
            print(f"prosefold: {task}; this happens only once", file=sys.stderr)
        percent, live = 100 * done // total, sys.stderr.isatty()
        if percent >= self.percent + (1 if live else 20) or percent == 100 > self.percent:
            self.percent = percent
            end = "\r" if live and percent < 100 else "\n"
            print(f"prosefold: {percent}%", end=end, file=sys.stderr, flush=True)
