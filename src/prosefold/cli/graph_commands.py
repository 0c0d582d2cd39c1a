"""`prosefold graph build` and `prosefold graph show`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from prosefold import api
from prosefold.corpus.topics import parse_topics
from prosefold.support.errors import UserError

if TYPE_CHECKING:
    from prosefold.graph.store import Graph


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
    topics = parse_topics("\n".join(topics), spaces_separate=False)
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
        from prosefold.graph.drawing import draw

        draw(whole, subgraph, topics, image)
        return
    for end, edge in zip(subgraph.links[:, 2], whole.edges(subgraph.edges), strict=True):
        print(f"hop {subgraph.hops[end]}: {edge.head} -{edge.relation}-> {edge.tail}")


def _graph_of_model(name: str) -> "Graph":
    if name != "writer" and not Path(name).exists():
        raise UserError(f"there is no graph {name}; give a store, an edge file or a model")
    model = api.load(name, device="cpu")
    if model.task != "essay" or name.startswith("hf:"):
        raise UserError(f"the model {name} has no graph; give a store or an edge file")
    return model.engine.generator.codec.graph
