"""A comparison in files: Markdown, CSV and LaTeX."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from prosefold.corpus.outputs import write_rows
from prosefold.lab.comparison.result import Comparison
from prosefold.support.files import write_whole

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}",
    "±": r"$\pm$", "<": "$<$", ">": "$>$", "|": "$|$",
}  # fmt: skip


def as_markdown(result: Comparison) -> str:
    header, *rows = _escaped(result, _markdown)
    caption = _markdown(_caption(result))
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{caption}\n"


def as_latex(result: Comparison) -> str:
    """It needs the booktabs package."""
    header, *rows = (" & ".join(row) + r" \\" for row in _escaped(result, _latex))
    columns = "l" + "r" * (len(result.cells()[0]) - 1)
    lines = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    lines += [header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, rf"\caption{{{_latex(_caption(result))}}}", r"\end{table}", ""])


def write_tables(result: Comparison, folder: Path) -> None:
    write_whole(folder / "table.md", as_markdown(result))
    write_whole(folder / "table.tex", as_latex(result))
    write_rows(folder / "table.csv", _records(result))
    pairs = (
        d.model_dump(exclude={"interval"}) | {"low": low, "high": high}
        for d in result.differences
        for low, high in [d.interval or (None, None)]
    )
    write_rows(folder / "differences.csv", pairs)


def _records(result: Comparison) -> Iterator[dict[str, object]]:
    for row in result.rows:
        record: dict[str, object] = {"system": row.name}
        for name, figure in row.figures.items():
            record[name] = figure.value
            if figure.interval:
                record[f"{name}_low"], record[f"{name}_high"] = figure.interval
            if result.seeds > 1:
                record[f"{name}_spread"] = figure.spread
        yield record | {"p": result.p_value(row)} | row.model_dump(exclude={"name", "figures"})


def _escaped(result: Comparison, escape: Callable[[str], str]) -> list[list[str]]:
    return [[escape(" ".join(cell.split())) for cell in row] for row in result.cells()]


def _caption(result: Comparison) -> str:
    return " ".join([result.caption(), *result.notes])


def _markdown(text: str) -> str:
    return re.sub(r"([\\|<>*_`\[\]&])", r"\\\1", text)


def _latex(text: str) -> str:
    return re.sub(r"[\\~^±<>|&%$#_{}]", lambda mark: _LATEX.get(mark[0], f"\\{mark[0]}"), text)
