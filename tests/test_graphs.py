import gzip
import json
from collections import Counter

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import prosefold
from prosefold import UserError
from prosefold.graph.associations import associate
from prosefold.graph.reading import open_graph
from prosefold.graph.store import Edge, Graph
from prosefold.graph.subgraph import Neighbourhoods

EDGES = [
    Edge("dog", "IsA", "pet", 2),
    Edge("ice cream", "AtLocation", "beach", 1),
    Edge("pet", "AtLocation", "café", 0.5),
]


def edges_of(graph):
    return graph.edges(np.arange(len(graph.heads)))


def assertion(head, relation, tail, weight=1.0):
    facts = json.dumps({"weight": weight})
    return f"/a/[/r/{relation}/,{head}/,{tail}/]\t/r/{relation}\t{head}\t{tail}\t{facts}\n"


def test_a_dump_gives_one_languages_edges_and_a_store_gives_them_back(tmp_path):
    lines = [
        assertion("/c/en/dog/n/wn/animal", "IsA", "/c/en/pet", 1.5),
        assertion("/c/en/dog", "IsA", "/c/en/pet/n", 0.5),
        assertion("/c/en/dog/n", "Synonym", "/c/en/dog"),
        assertion("/c/en/ice_cream", "AtLocation", "/c/en/beach"),
        assertion("/c/en/pet", "AtLocation", "/c/en/café", 0.5),
        assertion("/c/en/dog", "Synonym", "/c/fr/chien"),
        assertion("/c/zh/學習", "HasSubevent", "/c/zh/讀書"),
    ]
    dump = tmp_path / "assertions.csv.gz"
    dump.write_bytes(gzip.compress("".join(lines).encode()))
    prosefold.build_graph(dump, out=tmp_path / "en")
    assert edges_of(open_graph(tmp_path / "en")) == EDGES
    chinese = prosefold.build_graph(dump, out=tmp_path / "zh", language="zh")
    assert chinese.find("学习") == chinese.find("學習") is not None
    with pytest.raises(UserError, match="no edges in the language de"):
        open_graph(dump, "de")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.tsv",
            "Dog\tIsA\tpet\t2\r\n\r\nice_cream\tAtLocation\tbeach\t1\r\npet\tAtLocation\tcafé\t.5",
        ),
        (
            "a.txt",
            "My graph;;;\ndog;IsA;pet;2;\nice cream;AtLocation;beach;\npet;AtLocation;café;0,5\n",
        ),
        (
            "a.csv",
            "Tail,Head,Relation,Weight\npet,dog,IsA,2\n"
            "beach,ice cream,AtLocation,1\ncafé,pet,AtLocation,.5",
        ),
        ("a.jsonl", "\n".join(json.dumps(edge._asdict()) for edge in EDGES)),
    ],
)
def test_edge_tables(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    assert edges_of(open_graph(tmp_path / name)) == EDGES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dog,pet\n", "no column head"),
        ("a,r,b,1\nc,r,d,heavy\n", "row 2"),
        ("a,r,b\n,r,d\n", "row 2"),
    ],
)
def test_bad_edge_tables_are_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        open_graph(tmp_path / "a.csv")


def test_damaged_and_newer_stores_are_refused(tmp_path):
    (tmp_path / "cut").write_bytes(Graph.of(EDGES, "en").to_bytes()[:-3])
    safetensors.numpy.save_file({}, tmp_path / "new", {"prosefold-graph": '{"format": 2}'})
    for name, message in (("cut", "damaged"), ("new", "newer")):
        with pytest.raises(UserError, match=message):
            open_graph(tmp_path / name)


@pytest.mark.parametrize(
    ("topic", "name"),
    [
        ("dogs", "dog"),
        ("DOG", "dog"),
        ("Ice  creams", "ice cream"),
        ("sandy beaches", "beach"),
        ("cafe\u0301", "café"),
    ],
)
def test_look_up_copes_with_case_inflection_and_phrases(topic, name):
    graph = Graph.of(EDGES, "en")
    assert graph.name(graph.find(topic)) == name
    assert graph.find("cat") is None


@given(
    st.lists(st.tuples(*[st.sampled_from("abcdefghijkl")] * 2, st.integers(1, 3)), max_size=60),
    st.lists(st.sampled_from("abcdefgz"), min_size=1, max_size=7, unique=True),
    st.integers(1, 7),
)
def test_the_subgraph_equals_a_plain_walk(rows, topics, per_hop):
    graph = Graph.of([Edge(head, "R", tail, weight) for head, tail, weight in rows], "en")
    allowed = np.array([name != "c" for name in graph.names()], bool)
    found = Neighbourhoods(graph, allowed).around([graph.node_named(t) for t in topics], 3, per_hop)

    strength = Counter()
    for head, _, tail, weight in edges_of(graph):
        strength[head, tail] = strength[tail, head] = max(strength[head, tail], weight)
    nodes, last, incoming = list(topics), topics, []
    for _ in range(3):
        touched = {
            name: [strength[source, name] for source in last if strength[source, name]]
            for name in graph.names()
            if name not in [*nodes, "c"]
        }
        ranked = sorted(touched, key=lambda name: (-len(touched[name]), -sum(touched[name]), name))
        last = [name for name in ranked if touched[name]][:per_hop]
        nodes += last
        incoming += [min(len(touched[name]), 5) for name in last]
    assert [graph.name(node) for node in found.nodes[len(topics) :]] == nodes[len(topics) :]
    assert np.bincount(found.links[:, 2])[len(topics) :].tolist() == incoming
    for (start, reverse, end), edge in zip(found.links, graph.edges(found.edges), strict=True):
        assert (nodes[start], nodes[end])[:: -1 if reverse else 1] == (edge.head, edge.tail)


def test_associations_link_words_that_recur_together():
    essays = [
        ["rain", "umbrella"],
        ["rain", "wind", "umbrella"],
        ["sun", "sand"],
        ["sand", "sun"],
        ["fog"],
    ]
    assert [edge[:3] for edge in edges_of(associate(essays))] == [
        ("rain", "ComesBefore", "umbrella"),
        ("sand", "OccursWith", "sun"),
    ]
    assert len(associate([])) == 0


def test_the_commands_build_show_and_draw(run, tmp_path):
    (tmp_path / "edges.csv").write_text("dog,IsA,pet\n$<b>$,Likes,pet\n")
    assert (
        "3 nodes, 2 edges"
        in run("graph", "build", tmp_path / "edges.csv", "--out", tmp_path / "g").err
    )
    for graph in ("edges.csv", "g"):
        shown = run("graph", "show", "Dogs", "cat", "--graph", tmp_path / graph)
        assert shown.out == "hop 1: dog -IsA-> pet\nhop 2: $<b>$ -Likes-> pet\n"
        assert "lacks cat" in shown.err
    for image in ("g.png", "g.svg"):
        run("graph", "show", "dog", "--graph", tmp_path / "g", "--image", tmp_path / image)
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")
    assert "$&lt;b&gt;$" in (tmp_path / "g.svg").read_text()


@pytest.mark.real_data
def test_the_dump_specimen(real_data):
    graph = open_graph(real_data / "formats" / "conceptnet-assertions.csv")
    assert ("test", "Antonym", "breeze") in [edge[:3] for edge in edges_of(graph)]
    assert "ExternalURL" not in graph.relation_names


def test_a_first_edge_that_spans_two_lines_is_not_taken_for_a_title(tmp_path):
    (tmp_path / "edges.tsv").write_text('Edges\n"guide\ndog"\tIsA\tpet\ncat\tIsA\tpet\n')
    assert open_graph(tmp_path / "edges.tsv").names() == ["cat", "guide dog", "pet"]


def test_a_hyphen_finds_what_conceptnet_writes_with_an_underscore(run, tmp_path):
    lines = assertion("/c/en/t_shirt/n", "RelatedTo", "/c/en/clothing")
    lines += assertion("/c/en/x_ray", "RelatedTo", "/c/en/hospital")
    (tmp_path / "dump.csv").write_text(lines)
    shown = run("graph", "show", "t-shirt", "x-ray", "--graph", tmp_path / "dump.csv")
    assert "clothing" in shown.out and "hospital" in shown.out and not shown.err


def test_only_chinese_is_simplified(tmp_path):
    pairs = [("機", "飛行機"), ("机", "椅子"), ("葉", "植物")]
    lines = [
        assertion(f"/c/{language}/{head}", "RelatedTo", f"/c/{language}/{tail}")
        for language in ("ja", "zh")
        for head, tail in pairs
    ]
    (tmp_path / "dump.csv").write_text("".join(lines), "utf-8")
    japanese, chinese = (open_graph(tmp_path / "dump.csv", language) for language in ("ja", "zh"))
    assert (len(japanese), len(chinese)) == (6, 5)
    assert japanese.find("機") != japanese.find("机") and chinese.find("機") == chinese.find("机")
