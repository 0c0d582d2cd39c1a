"""What `compare` returns, and stores as comparison.json."""

import json
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from prosefold.recipes.model_settings import Task
from prosefold.recipes.settings import Settings, first_problem
from prosefold.support.errors import UserError, check_format

FORMAT = 2
RESULT_FILE = "comparison.json"
TITLES = {
    "rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L", "bleu": "BLEU",
    "novelty": "Novelty", "dist1": "Dist-1", "dist2": "Dist-2", "coverage": "Coverage",
    "words": "Words",
}  # fmt: skip


class Figure(Settings):
    value: float  # the mean over seeds
    interval: tuple[float, float] | None = None  # 95%, over examples
    spread: float | None = None  # the standard deviation over seeds

    def cell(self) -> str:
        half = f" ±{(self.interval[1] - self.interval[0]) / 2:.2f}" if self.interval else ""
        spread = "" if self.spread is None else f" ({self.spread:.2f})"
        return f"{self.value:.2f}{half}{spread}"


class Row(Settings):
    name: str
    figures: dict[str, Figure]
    weights: int | None = None
    examples_seen: int | None = None
    training_seconds: float | None = None
    decoding_seconds: float | None = None  # for each input

    def costs(self) -> list[str]:
        return [
            f"{self.weights / 1e6:.2f}M" if self.weights else "",
            f"{self.examples_seen:,}" if self.examples_seen else "",
            f"{self.training_seconds / 60:.1f} min" if self.training_seconds else "",
            f"{1000 * self.decoding_seconds:.1f} ms" if self.decoding_seconds else "",
        ]


class Difference(Settings):
    """`first` less `second`, by the paired bootstrap if there are enough examples."""

    first: str
    second: str
    figure: str
    value: float
    interval: tuple[float, float] | None = None
    p: float | None = None


class Sample(Settings):
    id: str | int
    source: str
    reference: str
    outputs: dict[str, str]  # by row
    nearest: list[str]  # the training essays with the nearest topics


class Curve(Settings):
    """A run's log, as (examples seen, value)."""

    loss: list[tuple[int, float]]
    validation: list[tuple[int, float]]


class Comparison(Settings):
    format: Literal[1, 2] = 2
    task: Task
    data: str
    examples: int
    seeds: int
    signature: str
    rows: list[Row]  # the first is the trivial baseline
    differences: list[Difference]
    curves: dict[str, Curve]
    samples: list[Sample]
    notes: tuple[str, ...] = ()  # why the table may say less than it seems to

    def __getitem__(self, name: str) -> Row:
        return {row.name: row for row in self.rows}[name]

    def __str__(self) -> str:
        rows = self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = (
            "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=True)])
            for name, *rest in rows
        )
        return "\n".join([*lines, "", self.caption(), *self.notes, self.signature])

    @property
    def main_figure(self) -> str:
        return next(iter(self.rows[0].figures))

    @property
    def has_intervals(self) -> bool:
        return self.rows[0].figures[self.main_figure].interval is not None

    def p_value(self, row: Row) -> float | None:
        """For the main figure, against the baseline."""
        wanted = row.name, self.rows[0].name, self.main_figure
        found = (d.p for d in self.differences if (d.first, d.second, d.figure) == wanted)
        return next(found, None)

    def cells(self) -> list[list[str]]:
        """The table's header, then each row."""
        names = list(self.rows[0].figures)
        costs = ["Weights", "Examples", "Training", "Decoding"]
        rows = (
            [row.name, *(row.figures[n].cell() for n in names), _p(self.p_value(row)), *row.costs()]
            for row in self.rows
        )
        table = [["System", *map(TITLES.__getitem__, names), "p", *costs], *rows]
        at = len(names) + 1
        return table if self.has_intervals else [row[:at] + row[at + 1 :] for row in table]

    def caption(self) -> str:
        seeds = f"Means of {self.seeds} seeds, with their standard deviation in brackets."
        sureness = (
            " ± is half a 95% interval over examples. p is the paired bootstrap's, for"
            f" {TITLES[self.main_figure]} against {self.rows[0].name}."
        )
        return (
            f"{self.examples:,} test example{'s' * (self.examples > 1)} of {self.data}."
            f" {seeds if self.seeds > 1 else 'One seed.'}{sureness * self.has_intervals}"
            " Decoding is the time for each input of a batch."
        )

    @classmethod
    def load(cls, folder: Path) -> Comparison:
        path = folder / RESULT_FILE
        if not path.is_file():
            raise UserError(f"{folder} holds no finished comparison; run `prosefold compare` first")
        try:
            stored = json.loads(path.read_bytes())
            check_format(stored["format"], FORMAT, folder)
            return cls.model_validate(stored)
        except UserError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            cause = first_problem(error) if isinstance(error, ValidationError) else "not JSON"
            raise UserError(f"{path} is damaged ({cause}); repeat `prosefold compare`") from error


def _p(value: float | None) -> str:
    return "" if value is None else "<0.003" if value < 0.003 else f"{value:.3f}"
