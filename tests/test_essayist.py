"""The essayist's steering. Its backbones here are random, so they help with nothing."""

import json
import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from tiny_backbones import tiny_backbone

import prosefold
from prosefold import UserError
from prosefold.graph.linking import Linker
from prosefold.graph.store import Edge, Graph
from prosefold.text.words import is_word, split_words
from prosefold.write.essayist import CONCEPTNET
from prosefold.write.manners import Manners, ends_sentence
from prosefold.write.ties import spans_of

TOPICS = ["dog", "ice cream", "Marie Curie", "1984", "C++", "café", "iPhone", "U.S.", "rock'n'roll"]


@pytest.fixture(scope="module")
def backbones(tmp_path_factory):
    root = tmp_path_factory.mktemp("backbones")
    return {name: str(tiny_backbone(root / name, name)) for name in ("llama", "qwen2", "qwen3")}


@pytest.fixture(scope="module")
def essayist(backbones, tmp_path_factory):
    writer = prosefold.load("essayist", backbone=backbones["llama"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROSEFOLD_CACHE", str(tmp_path_factory.mktemp("cache")))
        writer.prepare()
    return writer


def length(essay):
    return sum(map(is_word, split_words(essay.text).keys))


@settings(max_examples=12, phases=[Phase.generate])
@given(
    st.lists(st.sampled_from(TOPICS), min_size=1, max_size=4, unique=True),
    st.integers(30, 70),
    st.sampled_from([None, 0, 1e-300, 2.0]),
)
def test_every_topic_is_used_in_plain_prose_of_the_length(essayist, topics, words, temperature):
    essay = essayist.write(topics, words=words, temperature=temperature)
    assert all(topic.lower() in essay.text.lower() for topic in topics)
    assert 0.8 * words <= length(essay) <= words and not essay.notes
    assert re.fullmatch(r"[\w ,.;'’\-–—?!%$&+]+[.?!]", essay.text)


def test_a_long_essay_has_paragraphs_and_the_length_has_a_limit(essayist):
    essay = essayist.write("dog", words=900)
    assert 320 <= length(essay) <= 400 and "400 words at most" in essay.notes[0]
    assert 2 <= len(essay.text.split("\n\n")) <= 7
    with pytest.raises(UserError, match="ask for 40 or more"):
        essayist.write([f"topic{n}" for n in range(20)], words=30)


def test_an_essay_follows_from_its_seed_alone_and_samples_differ(essayist):
    sets = [["dog"], ["rain", "garden"], ["dog"]]
    first, second, third = essayist.write(sets, words=30, seed=3)
    assert second == essayist.write(sets[1], words=30, seed=3) != essayist.write(sets[1], words=30)
    assert [first, third] == essayist.write("dog", samples=2, words=30, seed=3)
    assert first.text[:20] != third.text[:20]


def test_text_comes_as_it_is_written_and_is_never_taken_back(essayist):
    pieces, essays = [], []
    for event in essayist.unfold("dog, beach", samples=2, words=60):
        if isinstance(event, str):
            pieces.append(event)
        else:
            assert "".join(pieces) == event.text and len(list(filter(None, pieces))) > 10
            pieces, essays = [], [*essays, event]
    assert essays == essayist.write("dog, beach", samples=2, words=60)


@pytest.mark.parametrize("family", ["qwen2", "qwen3"])
def test_chinese_topics_give_a_chinese_essay(backbones, family):
    topics = ["青春", "梦想", "赵翾昇"]  # the name's characters have no tokens of their own
    essay = prosefold.load("essayist", backbone=backbones[family]).write(topics, words=50)
    assert all(topic in essay.text for topic in topics) and 40 <= length(essay) <= 50
    assert essay.text[-1] in "。！？" and not re.search("[ \ufffd]", essay.text)
    assert len(re.findall("[\u4e00-\u9fff]", essay.text)) > len(essay.text) / 2


def test_the_topics_language_picks_the_backbone(monkeypatch):
    monkeypatch.setattr("prosefold.runtime.download.Source.missing", lambda source: source.name)
    writer = prosefold.load("essayist")
    assert "Qwen" in writer.download_needed("青春 梦想")
    assert "SmolLM2" in writer.download_needed("youth")


@pytest.mark.parametrize(
    ("topics", "cause"),
    [
        ("青春, 梦想", "cannot write Chinese"),
        ("дружба, школа", "script"),
        ("友情, さくら", "script"),
        ("amitié, école, bonheur", "French"),
        ("Freundschaft, Schule", "German"),
    ],
)
def test_a_language_that_the_model_cannot_write_is_refused(essayist, topics, cause):
    with pytest.raises(UserError, match=cause):
        essayist.write(topics)


def test_names_and_loan_words_are_no_other_language(essayist):
    for topics in ("São Paulo", "Ngozi, Kyoto", "café, piñata", "Goethe, Berlin", "π, circle"):
        essayist.check(topics)


@pytest.mark.parametrize(
    ("text", "piece", "allowed"),
    [
        ("I saw a", " dog", True),
        ("I saw the dog", ",", True),
        ("It rained. The dog", ",", False),
        ("It rained. The dog is", " a", False),
        ("I saw a dog", "-shaped", False),
        ("I saw dog,", " beach", False),
        ("I saw smoke and", " smoke", False),
        ("I saw the", ".", False),
        ("", "Sure", False),
        ("In this", " essay", False),
        ("I saw", " **", False),
    ],
)
def test_manners(text, piece, allowed):
    assert Manners(["dog", "beach"], "en").allow(text, piece) == allowed


def test_what_counts_as_a_topics_use_and_a_sentences_end():
    assert spans_of("dog", "Dogs, a dog's dogma") == ((0, 4), (8, 11))
    assert spans_of("city", "cities") and not spans_of("art", "party")
    assert ends_sentence("We left.") and not any(map(ends_sentence, ["I met Dr.", "John F.", ""]))


def test_concepts_link_two_topics_and_hubs_link_nothing():
    edges = [
        Edge(topic, "RelatedTo", "person", 9) for topic in ["dog", "beach", *map(str, range(900))]
    ]
    edges += [Edge("dog", "AtLocation", "sand"), Edge("sand", "AtLocation", "beach")]
    edges += [Edge("dog", "Desires", "bone"), Edge("dog", "NotDesires", "wave")]
    edges += [Edge("wave", "AtLocation", "beach")]
    (link,) = Linker(Graph.of(edges, "en")).links(["dogs", "beach"], 5)
    assert link[:2] == ("sand", ("dogs", "beach")) and len(link.edges) == 2
    bundled = Linker(Graph.load(CONCEPTNET))
    assert bundled.hubs[bundled.graph.find("person")] and CONCEPTNET.stat().st_size < 6e6


def test_conceptnet_is_read_only_when_it_is_asked_for(essayist, backbones):
    guided = prosefold.load("essayist", backbone=backbones["llama"], graph="conceptnet")
    offered = guided.write("river, winter, ice", words=30).concepts
    assert len(offered) == 3 and all(len(tie.topics) > 1 for tie in offered)
    assert not essayist.write("river, winter, ice", words=30).concepts


def test_the_command_takes_a_graph_and_says_what_was_offered(run, backbones, tmp_path):
    (tmp_path / "own.csv").write_text("dog,AtLocation,sand\nsand,AtLocation,beach\n")
    (tmp_path / "rows.csv").write_text("id,topics\n7,dog; beach\n8,\n")
    options = "--backbone", backbones["llama"], "--graph", tmp_path / "own.csv", "--words", 30
    printed = run("write", "dog", "beach", *options).out
    rows = run("write", "--data", tmp_path / "rows.csv", "--format", "json", *options).out
    row, blank = map(json.loads, rows.splitlines())
    assert row["essay"] + "\n" == printed and blank["essay"] == ""
    (sand,) = row["concepts"]
    assert (sand["name"], sand["topics"]) == ("sand", ["dog", "beach"])
    assert len(sand["spans"]) == len(re.findall(r"(?i)\bsands?\b", printed))
    (tmp_path / "rows.csv").write_text("id,topics\n7,dog\n8,дружба\n", "utf-8")
    refused = run("write", "--data", tmp_path / "rows.csv", *options)
    assert refused.code and "id 8" in refused.err and not refused.out
