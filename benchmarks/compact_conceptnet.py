"""Makes the essayist's bundled graph from English ConceptNet, as its dump or a table of edges.

python benchmarks/compact_conceptnet.py EDGES src/prosefold/bundled/essayist/graph.safetensors
"""

import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import simplemma

from prosefold.graph.reading import open_graph
from prosefold.graph.store import Graph

MOST_WORDS, LEAST_EDGES = 2, 2
# Denials, and relations that are about words or sizes rather than things.
LEFT_OUT = ("Not", "Antonym", "DistinctFrom", "SimilarSize", "HasPain", "Etymolog", "InheritsFrom")
CRUDE = re.compile(
    r"\b(fuck\w*|\w*shit\w*|cunt|cock|dick|pussy|tit|boob|ass|asshole|bitch|bastard|whore|slut|piss"
    r"|crap|poop|fart|porn\w*|masturbat\w*|orgasm|horny|sex\w*|penis|vagina|anal|rape|nigg\w*|fag\w*"
    r"|retard\w*|stupid|idiot|dumb|ugly|suck|gay|terrorist)\b"
)


def is_concept(name: str) -> bool:
    """A dictionary's word or two, and nothing to be ashamed of in an essay."""
    words = name.split()
    known = all(simplemma.is_known(word, lang="en") for word in words)
    return len(words) <= MOST_WORDS and known and len(name) > 2 and not CRUDE.search(name)


def main(source: str, target: str) -> None:
    whole = open_graph(Path(source), "en")
    kept = set(filter(is_concept, whole.names()))
    edges = [
        edge
        for edge in whole.edges(np.arange(len(whole.heads)))
        if {edge.head, edge.tail} <= kept and not edge.relation.startswith(LEFT_OUT)
    ]
    degrees = Counter(name for edge in edges for name in (edge.head, edge.tail))
    graph = Graph.of(
        (e for e in edges if min(degrees[e.head], degrees[e.tail]) >= LEAST_EDGES), "en"
    )
    graph.save(Path(target))
    print(
        f"{len(graph):,} nodes, {len(graph.heads):,} edges, {Path(target).stat().st_size:,} bytes"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
