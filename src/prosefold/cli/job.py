"""What `summarize` and `write` share: inputs through a model, to a file or standard output."""

import os
import sys
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import prosefold
from prosefold import api
from prosefold.cli.outcomes import Input, Outcome, Summarizing
from prosefold.cli.report import Report
from prosefold.corpus.columns import ID, Role
from prosefold.corpus.example import Example
from prosefold.corpus.outputs import check_writable, json_line
from prosefold.corpus.splits import read_split
from prosefold.corpus.spool import Picked
from prosefold.support.errors import UserError, needs_train_extra
from prosefold.support.files import STATED_ENCODING
from prosefold.support.limits import check_options
from prosefold.support.memory import in_flat_memory

if TYPE_CHECKING:
    from prosefold.cli.journal import Journal


@dataclass(frozen=True)
class Job:
    task: api.Task  # also the name of an output row's text
    search: dict[str, Any]
    model: str
    device: str
    data: Path | None
    out: Path | None
    format: str
    id_column: str | None
    source_column: str | None
    opening: dict[str, Any] = field(default_factory=dict)  # more keywords for `api.load`

    @classmethod
    def of(cls, task: api.Task, options: dict[str, Any]) -> Job:
        names = "words", "sentences", "beam", "temperature", "seed", "sentiment"
        search = {name: options.pop(name) for name in names if name in options}
        check_options(search["words"], search["beam"], sentences=search.get("sentences"))
        if options["out"]:
            check_writable(options["out"])
        return cls(task, search, **options)

    def protect(self, inputs: Sequence[Path]) -> None:
        if self.out is None or not self.out.exists():
            return
        for path in filter(Path.exists, inputs):
            if self.out.samefile(path) or self.out.resolve().is_relative_to(path.resolve()):
                raise UserError(f"--out would replace the input {self.out}; choose another name")

    def rows(self, source: Role) -> Sequence[Example]:
        assert self.data is not None
        self.protect([self.data])
        roles = ID.named(self.id_column), source.named(self.source_column)
        return read_split(self.data, "test", roles)

    def load(self) -> Any:
        return api.load(self.model, device=self.device, task=self.task, **self.opening)

    def run(self, inputs: Sequence[Input], titled: bool = False) -> None:
        """With `out`, it carries on from where the same job stopped."""
        if int(os.environ.get("WORLD_SIZE", 1)) > 1 and "MASTER_ADDR" in os.environ:
            self._run_under_torchrun(inputs, titled)
            return
        model = self.load()
        with ExitStack() as stack:
            report = stack.enter_context(Report(len(inputs), shows_progress=self._is_silent()))
            journal = self._resume(inputs, report, stack)
            outcomes = self._outcomes(model, inputs, slice(report.done, None, 1))
            stack.callback(outcomes.close)  # which ends any workers
            self._put(inputs, outcomes, journal, report, titled)

    def _run_under_torchrun(self, inputs: Sequence[Input], titled: bool) -> None:
        with needs_train_extra("torchrun"):
            from prosefold.lab import parallel
            from prosefold.lab.devices import choose_device

        with parallel.joined(choose_device(self.device)), ExitStack() as stack:
            report = stack.enter_context(Report(len(inputs), shows_progress=self._is_silent()))
            with parallel.leader_first():  # so that a backbone is downloaded once
                model = self.load()
                journal = self._resume(inputs, report, stack) if parallel.leads() else None
            share = slice(parallel.agreed(report.done) + parallel.rank(), None, parallel.count())
            outcomes = parallel.interleaved(self._outcomes(model, inputs, share))
            if parallel.leads():
                self._put(inputs, outcomes, journal, report, titled)
            else:
                deque(outcomes, 0)

    def _is_silent(self) -> bool:
        """Results that appear on the terminal are progress enough."""
        return bool(self.out) or not sys.stdout.isatty()

    def _resume(self, inputs: Sequence[Input], report: Report, stack: ExitStack) -> Journal | None:
        if self.out is None:
            return None
        from prosefold.cli.journal import Journal

        journal = Journal(self.out, self._identity(inputs))
        stack.enter_context(journal.opened())
        report.resume(journal.kept(inputs))
        return journal

    def _identity(self, inputs: Sequence[Input]) -> object:
        """All that decides the outcomes, but for the inputs, which are checked one by one."""
        paths = (Path(str(name)).expanduser() for name in (self.model, *self.opening.values()))
        files = (file for path in paths for file in (path, *sorted(path.glob("[!.]*"))))
        stored = [(f.name, f.stat().st_mtime_ns) for f in files if f.is_file() and f != self.out]
        options = self.task, self.model, self.opening, self.search, self.format
        origin = self.data or inputs[0].id, self.id_column, self.source_column
        return prosefold.__version__, options, stored, origin, STATED_ENCODING.get()

    def _outcomes(self, model: Any, inputs: Sequence[Input], share: slice) -> Generator[Outcome]:
        if self.task == "essay":  # it needs all the topics: a seed follows from those before it
            essays = model.stream_share((row.source for row in inputs), share, **self.search)
            yield from (
                Outcome.of(essay, self.task, self.format) for essay in in_flat_memory(essays)
            )
            return
        summarizing = Summarizing(model, self.search, self.format, STATED_ENCODING.get())
        own = Picked(inputs, range(len(inputs))[share])
        yield from summarizing.on_all_cores(own) if share.step == 1 else summarizing.alone(own)

    def _put(
        self,
        inputs: Sequence[Input],
        outcomes: Iterator[Outcome],
        journal: Journal | None,
        report: Report,
        titled: bool,
    ) -> None:
        gap = ""
        for item, outcome in zip(
            Picked(inputs, range(report.done, len(inputs))), outcomes, strict=True
        ):
            if item.source == "":
                outcome = outcome._replace(notes=["a blank input gives a blank output"])
            if journal:
                journal.add(item, outcome)
            elif self.data or self.format == "json":
                sys.stdout.write(json_line(outcome.row(item.id)))
            elif not outcome.problem:
                print(gap + f"==> {item.id} <==\n" * titled + outcome.content[self.task])
                gap = "\n"
            report.add(outcome)
        if journal:
            journal.finish()
        report.finish()
