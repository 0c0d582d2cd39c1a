"""What `summarize` and `write` share: inputs through a model, to a file or standard output."""

import os
import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prosefold import api
from prosefold.corpus.columns import ID, Role
from prosefold.corpus.example import Example
from prosefold.corpus.outputs import json_line, write_rows
from prosefold.corpus.splits import read_split
from prosefold.support.errors import UserError, needs_train_extra
from prosefold.support.limits import check_options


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

    @classmethod
    def of(cls, task: api.Task, options: dict[str, Any]) -> "Job":
        names = "words", "sentences", "beam", "temperature", "seed", "sentiment"
        search = {name: options.pop(name) for name in names if name in options}
        check_options(search["words"], search["beam"])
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

    def run(self, examples: Sequence[Example], titled: bool = False) -> None:
        sources = (example.source for example in examples)
        if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "MASTER_ADDR" not in os.environ:
            model = api.load(self.model, device=self.device, task=self.task)
            self._put(self._outputs(examples, model.stream(sources, **self.search)), titled)
            return
        with needs_train_extra("torchrun"):
            from prosefold.lab import parallel
            from prosefold.lab.devices import choose_device

        with parallel.joined(choose_device(self.device)):
            with parallel.leader_first():  # so that a backbone is downloaded once
                model = api.load(self.model, device=self.device, task=self.task)
            share = slice(parallel.rank(), None, parallel.count())
            results = parallel.interleaved(model.stream_share(sources, share, **self.search))
            if parallel.leads():
                self._put(self._outputs(examples, results), titled)
            else:
                deque(results, 0)

    def _put(self, rows: Iterator[dict[str, Any]], titled: bool) -> None:
        if self.out:
            write_rows(self.out, rows)
        elif self.data or self.format == "json":
            sys.stdout.writelines(map(json_line, rows))
        else:
            for number, row in enumerate(rows):
                print("\n" * bool(number) + f"==> {row['id']} <==\n" * titled + row[self.task])

    def _outputs(
        self, examples: Sequence[Example], results: Iterator[Any]
    ) -> Iterator[dict[str, Any]]:
        """One row for each input. The results' notes follow on standard error, each once."""
        notes: Counter[str] = Counter()
        for example, result in zip(examples, results, strict=True):
            notes.update(result.notes if example.source else ["a blank input gives a blank output"])
            content = result.to_dict() if self.format == "json" else {self.task: str(result)}
            yield {"id": example.id, **content}
        for note, count in notes.items():
            share = f" ({count:,} of {len(examples):,} inputs)" if len(examples) > 1 else ""
            print(f"prosefold: {note}{share}", file=sys.stderr)
