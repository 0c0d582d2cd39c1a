"""A comparison as one HTML file that needs nothing else: no scripts, no network."""

import io
from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from matplotlib import colormaps
from matplotlib.figure import Figure

from prosefold.lab.comparison.result import TITLES, Comparison, Sample
from prosefold.support.files import write_whole

_SHOWN = 20  # samples
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 80rem; margin: 2rem auto; padding: 0 1rem; }
.wide { overflow-x: auto; } img { max-width: 100%; border-radius: 6px; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .25rem .6rem; text-align: right; border-bottom: 1px solid #8884; }
th:first-child { text-align: left; } summary { cursor: pointer; } section { margin: 2rem 0; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(18rem, 1fr)); gap: .7rem; }
.cards p { margin: 0; padding: .7rem; border: 1px solid #8884; border-radius: 6px; }
.cards p, details p { white-space: pre-line; } .cards b { display: block; }
"""


def write_report(result: Comparison, path: Path) -> None:
    title, main = escape(f"Systems compared on {result.data}"), result.main_figure
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>',
        f"<h1>{title}</h1>{_table(result.cells())}<p>{escape(result.caption())}</p>",
        *(f"<p><b>{escape(note)}</b></p>" for note in result.notes),
        f"<p><code>{escape(result.signature)}</code></p>",
        f"<h2>Differences in {TITLES[main]}</h2><p>Each row less each column. * marks p below 0.05,"
        " with no correction for the number of pairs, and none for the luck of training.</p>",
        _table(_differences(result, main)),
        f"<h2>Training</h2>{_curves(result)}" if result.curves else "",
        "<h2>Samples</h2><p>Drawn at random, and unedited.</p>",
        *map(_sample, result.samples[:_SHOWN]),
    ]
    write_whole(path, "\n".join(parts))


def _table(rows: Sequence[Sequence[str]]) -> str:
    def line(row: Iterable[str], tag: str) -> str:
        first, *rest = map(escape, row)
        return f"<tr><th>{first}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in rest)}</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    return f'<div class="wide"><table>{line(rows[0], "th")}{body}</table></div>'


def _differences(result: Comparison, figure: str) -> list[list[str]]:
    names = [row.name for row in result.rows]
    found = {
        (d.first, d.second): f"{d.value:+.2f}" + "*" * (d.p is not None and d.p < 0.05)
        for d in result.differences
        if d.figure == figure
    }
    rows = [
        [f"{number}. {name}", *(found.get((name, other), "") for other in names[:-1])]
        for number, name in enumerate(names, 1)
    ]
    return [["", *map(str, range(1, len(names)))], *rows]


def _curves(result: Comparison) -> str:
    figure = Figure((11, 4), layout="constrained")
    loss, validation = figure.subplots(1, 2)
    for number, (name, curve) in enumerate(result.curves.items()):
        color = colormaps["tab20"]((2 * number + number // 10) % 20)
        loss.plot(*zip(*curve.loss, strict=True), color=color, label=name.replace("$", r"\$"))
        validation.plot(*zip(*curve.validation, strict=True), color=color, marker=".")
    loss.set(title="Training loss", xlabel="examples seen")
    validation.set(title="Validation score", xlabel="examples seen")
    figure.legend(loc="outside right upper", frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    data = b64encode(image.getvalue()).decode()
    return (
        f'<img alt="Loss and validation score in training" src="data:image/svg+xml;base64,{data}">'
    )


def _sample(sample: Sample) -> str:
    source = escape(sample.source)
    opening = escape(sample.source[:120].replace("\n", ", "))
    texts = {"reference": sample.reference} | sample.outputs
    cards = "".join(f"<p><b>{escape(name)}</b>{escape(text)}</p>" for name, text in texts.items())
    heading = f"<details><summary>{opening}…</summary><p>{source}</p></details>"
    heading = heading if len(sample.source) > 120 else f"<h3>{opening}</h3>"
    return f'<section>{heading}<div class="cards">{cards}</div></section>'
