"""`prosefold graph build` and `prosefold graph show`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from prosefold import api
from prosefold.corpus.topics import read_arguments
from prosefold.support.errors import UserError, needs_train_extra

if TYPE_CHECKING:
    from prosefold.graph.store import Graph

_STORED = "graph.safetensors"  # in a model's folder


def build(edges: Path, language: str, out: Path) -> None:
    graph = api.build_graph(edges, out=out, language=language)
    sizes = f"{len(graph):,} nodes, {len(graph.heads):,} edges"
    print(f"{out}: {sizes}, {len(graph.relation_names)} relations", file=sys.stderr)


def show(topics: list[str], graph: str, hops: int, per_hop: int, image: Path | None) -> None:
    from prosefold.graph.reading import open_graph
    from prosefold.graph.subgraph import Neighbourhoods
    from prosefold.text.words import has_chinese

    if not 1 <= per_hop <= 200:
        raise UserError(f"--per-hop must be from 1 to 200, not {per_hop}")
    topics = read_arguments(topics).topics
    if Path(graph).is_file():
        whole = open_graph(Path(graph), "zh" if has_chinese("".join(topics)) else "en")
    else:
        whole = _graph_of_model(graph)
    nodes = list(map(whole.find, topics))
    unknown = [topic for topic, node in zip(topics, nodes, strict=True) if node is None]
    if len(unknown) == len(topics):
        raise UserError(f"the graph {graph} has none of these topics; try other words")
    if unknown:
        print(f"prosefold: the graph lacks {', '.join(unknown)}", file=sys.stderr)
    subgraph = Neighbourhoods(whole).around(nodes, hops, per_hop)
    if image:
        with needs_train_extra("drawing a graph"):
            from prosefold.graph.drawing import draw

        draw(whole, subgraph, topics, image)
        return
    for end, edge in zip(subgraph.links[:, 2], whole.edges(subgraph.edges), strict=True):
        print(f"hop {subgraph.hops[end]}: {edge.head} -{edge.relation}-> {edge.tail}")


def _graph_of_model(name: str) -> Graph:
    from prosefold.graph.store import Graph
    from prosefold.runtime.folder import BUNDLED

    folder = Path(name).expanduser()
    if not folder.exists() and not (folder := BUNDLED / name).joinpath(_STORED).exists():
        raise UserError(f"there is no graph {name}; give a store, an edge file or a model")
    if not (folder / _STORED).exists() or not len(graph := Graph.load(folder / _STORED)):
        raise UserError(f"the model {name} has no graph; give a store or an edge file")
    return graph
