"""A subgraph as a picture: the topics on the left, and a column for each hop."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font

from prosefold.graph.store import Graph
from prosefold.graph.subgraph import Subgraph
from prosefold.support.arrays import Array
from prosefold.support.errors import UserError
from prosefold.support.files import replacing

_COLOURS = ("#f6c667", "#bcd9f0", "#e6eef5")


def draw(graph: Graph, subgraph: Subgraph, topics: list[str], path: Path) -> None:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise UserError(f"cannot draw {path}; give a name that ends in .png, .svg or .pdf")
    labels = [*topics, *map(graph.name, subgraph.nodes[len(topics) :].tolist())]
    font = _font_for("".join(labels))
    if font is None and kind != "svg":
        raise UserError("no installed font has these words' characters; draw to an .svg file")
    # Words stay text: in an SVG the viewer's fonts show them, and $ starts no formula.
    style: Any = {
        "svg.fonttype": "none",
        "text.parse_math": False,
        "font.family": ["DejaVu Sans", font or "sans-serif"],
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(graph, subgraph, labels)
        with replacing(path) as file:
            figure.savefig(file, format=kind, dpi=110, bbox_inches="tight")


def _figure(graph: Graph, subgraph: Subgraph, labels: list[str]) -> Figure:
    """Each node's strongest link is dark and named; its others are faint."""
    places, tallest = _places(subgraph), np.bincount(subgraph.hops).max()
    figure = Figure(figsize=(1 + 4 * int(subgraph.hops.max()), 1 + 0.55 * int(tallest)))
    axes = figure.subplots()
    axes.set_axis_off()
    axes.scatter(places[:, 0], places[:, 1], s=0)
    named = set()
    for start, relation, end in subgraph.links.tolist():
        first, (reverse, number) = end not in named, divmod(relation, len(graph.relation_names))
        named.add(end)
        line = np.stack([places[start], places[end]]).T
        axes.plot(*line, color="#7b8794" if first else "#e4e7eb", linewidth=1, zorder=1 + first)
        if first:
            name = graph.relation_names[number]
            x, y = 0.27 * places[start] + 0.73 * places[end]
            box: dict[str, Any] = {"color": "white", "pad": 1}
            axes.text(
                x,
                y,
                f"← {name}" if reverse else f"{name} →",
                size=7,
                ha="center",
                va="center",
                bbox=box,
            )
    for (x, y), label, hop in zip(places, labels, subgraph.hops.tolist(), strict=True):
        box = {"boxstyle": "round,pad=0.35", "color": _COLOURS[min(hop, 2)]}
        axes.text(x, y, label, size=10, ha="center", va="center", bbox=box)
    return figure


def _places(subgraph: Subgraph) -> Array:
    """[node, 2]. Each column is ordered by the height of its nodes' strongest parents."""
    heights = np.zeros(len(subgraph.nodes))
    parents = {end: start for start, _, end in subgraph.links[::-1].tolist()}
    for hop in range(subgraph.hops.max() + 1):
        column = np.flatnonzero(subgraph.hops == hop).tolist()
        column.sort(key=lambda node: -heights[parents.get(node, node)])
        heights[column] = 1 - (np.arange(len(column)) + 0.5) / len(column)
    return np.stack([subgraph.hops, heights], 1)


def _font_for(text: str) -> str | None:
    wanted = set(map(ord, text))
    for font in sorted(fontManager.ttflist, key=lambda font: font.name != "DejaVu Sans"):
        if "Last Resort" not in font.name and wanted <= get_font(font.fname).get_charmap().keys():
            return font.name
    return None
