"""A comparison as a table: for the terminal, Markdown, CSV and LaTeX."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from prosefold.corpus.outputs import write_rows
from prosefold.lab.comparison.result import Comparison, Figure, Row
from prosefold.support.files import write_whole

TITLES = {
    "rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L", "bleu": "BLEU",
    "novelty": "Novelty", "dist1": "Dist-1", "dist2": "Dist-2", "coverage": "Coverage",
    "words": "Words",
}  # fmt: skip
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\~{}",
    "^": r"\^{}",
    "±": r"$\pm$",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
}


def cells(result: Comparison) -> list[list[str]]:
    """The header, then each row."""
    figures, p = list(result.rows[0].figures), _p_values(result)
    costs = ["Weights", "Examples", "Training", "Decoding"]
    rows = [
        [
            row.name,
            *(_figure(row.figures[name]) for name in figures),
            _p(p.get(row.name)),
            *_costs(row),
        ]
        for row in result.rows
    ]
    return [["System", *map(TITLES.__getitem__, figures), "p", *costs], *rows]


def caption(result: Comparison) -> str:
    main = TITLES[next(iter(result.rows[0].figures))]
    seeds = f"Means of {result.seeds} seeds, with their standard deviation in brackets."
    return (
        f"{result.examples:,} test examples of {result.data}."
        f" {seeds if result.seeds > 1 else 'One seed.'}"
        f" ± is half a 95% interval over examples. p is the paired bootstrap's, for {main} against"
        f" {result.rows[0].name}. Decoding is the time for each input of a batch."
    )


def as_text(result: Comparison) -> str:
    rows = cells(result)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for name, *rest in rows
    )
    return "\n".join([*lines, "", caption(result), result.signature])


def as_markdown(result: Comparison) -> str:
    header, *rows = _escaped(result, lambda text: re.sub(r"([\\|<>*_`\[\]&])", r"\\\1", text))
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{caption(result)}\n"


def as_latex(result: Comparison) -> str:
    """It needs the booktabs package."""
    header, *rows = (" & ".join(row) + r" \\" for row in _escaped(result, _latex))
    columns = "l" + "r" * (len(cells(result)[0]) - 1)
    lines = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    lines += [header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, rf"\caption{{{_latex(caption(result))}}}", r"\end{table}", ""])


def write_tables(result: Comparison, folder: Path) -> None:
    write_whole(folder / "table.md", as_markdown(result))
    write_whole(folder / "table.tex", as_latex(result))
    write_rows(folder / "table.csv", _records(result))
    pairs = (
        d.model_dump(exclude={"interval"}) | {"low": d.interval[0], "high": d.interval[1]}
        for d in result.differences
    )
    write_rows(folder / "differences.csv", pairs)


def _records(result: Comparison) -> Iterator[dict[str, object]]:
    p = _p_values(result)
    for row in result.rows:
        record: dict[str, object] = {"system": row.name}
        for name, figure in row.figures.items():
            record[name] = figure.value
            if figure.interval:
                record[f"{name}_low"], record[f"{name}_high"] = figure.interval
            if result.seeds > 1:
                record[f"{name}_spread"] = figure.spread
        yield record | {"p": p.get(row.name)} | row.model_dump(exclude={"name", "figures"})


def _p_values(result: Comparison) -> dict[str, float]:
    against = result.rows[0].name, next(iter(result.rows[0].figures))
    return {d.first: d.p for d in result.differences if (d.second, d.figure) == against}


def _escaped(result: Comparison, escape: Callable[[str], str]) -> list[list[str]]:
    return [[escape(" ".join(cell.split())) for cell in row] for row in cells(result)]


def _latex(text: str) -> str:
    return re.sub(r"[\\~^±<>|&%$#_{}]", lambda mark: _LATEX.get(mark[0], f"\\{mark[0]}"), text)


def _figure(figure: Figure) -> str:
    half = f" ±{(figure.interval[1] - figure.interval[0]) / 2:.2f}" if figure.interval else ""
    return f"{figure.value:.2f}{half}" + (
        "" if figure.spread is None else f" ({figure.spread:.2f})"
    )


def _p(value: float | None) -> str:
    return "" if value is None else "<0.003" if value < 0.003 else f"{value:.3f}"


def _costs(row: Row) -> list[str]:
    return [
        f"{row.weights / 1e6:.2f}M" if row.weights else "",
        f"{row.examples_seen:,}" if row.examples_seen else "",
        f"{row.training_seconds / 60:.1f} min" if row.training_seconds else "",
        f"{1000 * row.decoding_seconds:.1f} ms" if row.decoding_seconds else "",
    ]
