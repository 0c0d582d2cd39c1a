"""What `evaluate` returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from prosefold.metrics.intervals import FEWEST_EXAMPLES, RESAMPLES


def signed(settings: str) -> str:
    return f"{settings}|bootstrap:{RESAMPLES}|prosefold:{version('prosefold')}"


@dataclass(frozen=True, eq=False)
class Evaluation(Mapping[str, Any]):
    """Figures by name, as `evaluation["rouge1"]` or `evaluation.rouge1`. `str()` gives a table."""

    figures: Mapping[str, float | None]  # None for one that the data cannot give
    intervals: dict[str, list[float]]  # 95%, for the figures that are means over examples
    baselines: dict[str, dict[str, float]]  # the same figures for texts to compare with
    examples: int
    skipped: int  # rows with no reference
    signature: str

    def to_dict(self) -> dict[str, Any]:
        rest = {name: value for name, value in vars(self).items() if name != "figures"}
        return {**self.figures, **rest}

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("figures", ()):
            raise AttributeError(name)
        return self.figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __len__(self) -> int:
        return len(self.to_dict())

    def __str__(self) -> str:
        rows = [["", "outputs", "95% interval", *self.baselines]]
        for name, value in self.figures.items():
            interval = (
                "{:.2f} to {:.2f}".format(*self.intervals[name]) if name in self.intervals else ""
            )
            others = (f"{b[name]:.2f}" if name in b else "" for b in self.baselines.values())
            rows.append([name, "unknown" if value is None else f"{value:.2f}", interval, *others])
        width = max(16, 2 + max(len(cell) for row in rows for cell in row[1:]))
        lines = [f"{row[0]:<14}" + "".join(cell.rjust(width) for cell in row[1:]) for row in rows]
        skipped = f"; {self.skipped:,} rows had no reference" if self.skipped else ""
        few = f"; intervals need {FEWEST_EXAMPLES}" * (not self.intervals)
        return "\n".join([*lines, "", f"{self.examples:,} examples{skipped}{few}", self.signature])
