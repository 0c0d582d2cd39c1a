"""What `compare` returns, and stores as comparison.json."""

import json
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from prosefold.recipes.model_settings import Task
from prosefold.recipes.settings import Settings, first_problem
from prosefold.support.errors import UserError, check_format

FORMAT = 1
RESULT_FILE = "comparison.json"


class Figure(Settings):
    value: float  # the mean over seeds
    interval: tuple[float, float] | None = None  # 95%, over examples
    spread: float | None = None  # the standard deviation over seeds


class Row(Settings):
    name: str
    figures: dict[str, Figure]
    weights: int | None = None
    examples_seen: int | None = None
    training_seconds: float | None = None
    decoding_seconds: float | None = None  # for each input


class Difference(Settings):
    """`first` less `second`, by the paired bootstrap."""

    first: str
    second: str
    figure: str
    value: float
    interval: tuple[float, float]
    p: float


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
    format: Literal[1] = 1
    task: Task
    data: str
    examples: int
    seeds: int
    signature: str
    rows: list[Row]  # the first is the trivial baseline
    differences: list[Difference]
    curves: dict[str, Curve]
    samples: list[Sample]

    def __getitem__(self, name: str) -> Row:
        return {row.name: row for row in self.rows}[name]

    def __str__(self) -> str:
        from prosefold.lab.comparison.tables import as_text

        return as_text(self)

    @classmethod
    def load(cls, folder: Path) -> "Comparison":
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
