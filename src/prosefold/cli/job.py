"""What `summarize` and `write` share: inputs through a model, to a file or standard output."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prosefold import api
from prosefold.corpus.columns import ID, Role
from prosefold.corpus.example import Example
from prosefold.corpus.outputs import json_line, write_rows
from prosefold.corpus.splits import read_split
from prosefold.errors import UserError


@dataclass(frozen=True)
class Job:
    field: str  # of an output row: "summary" or "essay"
    search: dict[str, Any]
    model: str
    device: str
    data: Path | None
    out: Path | None
    format: str
    id_column: str | None
    source_column: str | None

    @classmethod
    def of(cls, field: str, options: dict[str, Any]) -> "Job":
        search = {name: options.pop(name) for name in ("words", "beam", "temperature", "seed")}
        return cls(field, search, **options)

    def protect(self, inputs: Sequence[Path]) -> None:
        if self.out is None or not self.out.exists():
            return
        for path in filter(Path.exists, inputs):
            if self.out.samefile(path) or self.out.resolve().is_relative_to(path.resolve()):
                raise UserError(f"--out would replace the input {self.out}; choose another name")

    def rows(self, source: Role) -> list[Example]:
        assert self.data is not None
        self.protect([self.data])
        roles = ID.named(self.id_column), source.named(self.source_column)
        return read_split(self.data, "test", roles)

    def run(self, examples: Sequence[Example], titled: bool = False) -> None:
        model = api.load(self.model, device=self.device)
        if model.config.recipe.writes_essays != (self.field == "essay"):
            other = "summarize" if self.field == "essay" else "write"
            raise UserError(f"the model {self.model} is for another task; use `prosefold {other}`")
        rows = self._outputs(examples, model.stream((e.source for e in examples), **self.search))
        if self.out:
            write_rows(self.out, rows)
        elif self.data or self.format == "json":
            sys.stdout.writelines(map(json_line, rows))
        else:
            for number, row in enumerate(rows):
                print("\n" * bool(number) + f"==> {row['id']} <==\n" * titled + row[self.field])

    def _outputs(
        self, examples: Sequence[Example], results: Iterator[Any]
    ) -> Iterator[dict[str, Any]]:
        """One row for each input. The results' notes follow on standard error, each once."""
        notes: Counter[str] = Counter()
        for example, result in zip(examples, results, strict=True):
            notes.update(result.notes if example.source else ["a blank input gives a blank output"])
            content = result.to_dict() if self.format == "json" else {self.field: str(result)}
            yield {"id": example.id, **content}
        for note, count in notes.items():
            share = f" ({count:,} of {len(examples):,} inputs)" if len(examples) > 1 else ""
            print(f"prosefold: {note}{share}", file=sys.stderr)
