"""A subgraph as a picture: the topics in the middle, and each hop on a ring around them."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font

from prosefold.arrays import Array
from prosefold.errors import UserError
from prosefold.files import replacing
from prosefold.graph.store import Graph
from prosefold.graph.subgraph import Subgraph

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
        "font.family": font or "sans-serif",
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(graph, subgraph, labels)
        with replacing(path) as file:
            figure.savefig(file, format=kind, dpi=110, bbox_inches="tight")


def _figure(graph: Graph, subgraph: Subgraph, labels: list[str]) -> Figure:
    places = _places(subgraph)
    inches = 5 + 2 * int(subgraph.hops.max())
    figure = Figure(figsize=(inches, inches))
    axes = figure.subplots()
    axes.set_axis_off()
    axes.scatter(places[:, 0], places[:, 1], s=0)
    for start, relation, end in subgraph.links.tolist():
        reverse, number = divmod(relation, len(graph.relation_names))
        head, tail = (places[end], places[start]) if reverse else (places[start], places[end])
        arrow = {"arrowstyle": "->", "color": "#9aa5b1", "shrinkA": 16, "shrinkB": 16}
        axes.annotate("", tuple(tail), tuple(head), arrowprops=arrow)
        x, y = 0.35 * places[start] + 0.65 * places[end]
        axes.text(x, y, graph.relation_names[number], size=6, color="#52606d", ha="center")
    for (x, y), label, hop in zip(places, labels, subgraph.hops.tolist(), strict=True):
        box = {"boxstyle": "round,pad=0.35", "color": _COLOURS[min(hop, 2)]}
        axes.text(x, y, label, size=10, ha="center", va="center", bbox=box)
    return figure


def _places(subgraph: Subgraph) -> Array:
    """[node, 2]. Each ring is ordered by where its nodes' parents lie."""
    turns = np.zeros(len(subgraph.nodes), complex)
    for hop in range(subgraph.hops.max() + 1):
        ring = np.flatnonzero(subgraph.hops == hop)
        parents = [turns[subgraph.links[subgraph.links[:, 2] == node, 0]].sum() for node in ring]
        ring = ring[np.argsort(np.angle(parents) % (2 * np.pi), kind="stable")]
        turns[ring] = np.exp(2j * np.pi * (np.arange(len(ring)) + 0.5) / len(ring))
    points = turns * (subgraph.hops + 0.6 * ((subgraph.hops == 0).sum() > 1))
    return np.stack([points.real, points.imag], 1)


def _font_for(text: str) -> str | None:
    wanted = set(map(ord, text))
    for font in sorted(fontManager.ttflist, key=lambda font: font.name != "DejaVu Sans"):
        if "Last Resort" not in font.name and wanted <= get_font(font.fname).get_charmap().keys():
            return font.name
    return None
