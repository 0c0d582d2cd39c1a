"""The bundled writer, as its users meet it."""

import json
import socket
from pathlib import Path

import pytest

import prosefold
from prosefold import UserError

TOPICS = ["dog", "beach", "storm"]


def test_it_writes_normal_prose_offline(monkeypatch):
    monkeypatch.delattr(socket, "socket")
    for essay in prosefold.load("writer").write(TOPICS, samples=10):
        text = essay.text
        assert text[0].isupper() and text[-1] in '.!?"' and not essay.notes
        assert not any(part in text for part in (" .", " ,", " 's", " n't", " i ", "<", "  "))
        assert all(sentence[0].isupper() for sentence in text.split(". "))


def test_the_bundled_model_is_small_and_has_a_card():
    folder = Path(prosefold.__file__).parent / "bundled" / "writer"
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 12_000_000
    assert "prosefold train" in (folder / "README.md").read_text("utf-8")


def test_one_seed_gives_one_text_and_five_give_five(writer, run):
    texts = [run("write", *TOPICS, "--model", "writer", "--seed", seed).out for seed in range(5)]
    assert len(set(texts)) == 5
    assert (
        texts[3]
        == f"{writer.write(TOPICS, seed=3)}\n"
        == f"{writer.write('dog, beach, storm', seed=3)}\n"
    )


@pytest.mark.parametrize(
    "topics",
    [
        ["garden"],
        ["Zxqvian", "ice cream", "McDonald's"],
        ["赵翾昇", "school", "$3,000.50"],
        ["farm", "horse", "barn", "rain", "fence", "doctor", "winter", "letter", "train"],
    ],
)
def test_every_topic_arrives_as_typed_inside_a_sentence(writer, topics):
    text = writer.write(topics).text
    sentences = text.split(". ")
    for topic in topics:
        assert any(topic[1:] in sentence and len(sentence.split()) > 2 for sentence in sentences)


@pytest.mark.parametrize("words", [15, 30, 100])
def test_words_sets_the_length(writer, words):
    essay = writer.write(["dog", "beach"], words=words)
    assert 0.55 * words <= len(essay.words) <= words and essay.text[-1] in '.!?"'


def test_topics_without_room_or_in_another_language_are_reported(writer):
    assert "no room" in writer.write(TOPICS, words=2).notes[0]
    assert "not in the language" in writer.write(["学习", "朋友"]).notes[-1]


def test_ten_inputs_give_ten_essays_whatever_their_neighbours(writer):
    sets = [
        [topic]
        for topic in ["cat", "car", "cake", "camp", "coat", "cow", "club", "cup", "city", "cold"]
    ]
    together = writer.write(sets)
    assert len({essay.text for essay in together}) == 10
    assert [essay.text for essay in together] == [writer.write(topics).text for topics in sets]


def test_words_carry_their_origin(writer):
    essay = writer.write(TOPICS)
    nodes = {name for edge in essay.graph for name in (edge.head, edge.tail)}
    assert len(nodes) > 10
    for word in essay.words:
        assert essay.text[slice(*word.span)] == word.text
        assert word.topic in TOPICS and word.node in nodes


def test_every_row_gets_its_essays_with_its_id(run, tmp_path):
    (tmp_path / "rows.csv").write_text('ID;Topics\n007;"dog; beach"\nb;\n')
    run(
        "write",
        "--model",
        "writer",
        "--data",
        tmp_path / "rows.csv",
        "--out",
        tmp_path / "o.jsonl",
        "--samples",
        2,
    )
    rows = [json.loads(line) for line in (tmp_path / "o.jsonl").read_text().splitlines()]
    assert [row["id"] for row in rows] == ["007", "007", "b", "b"]
    assert (
        rows[0] != rows[1] and "beach" in rows[0]["essay"] and rows[2] == {"id": "b", "essay": ""}
    )


@pytest.mark.parametrize("topics", [[], " ", [3], list(map(str, range(51))), ["x" * 201]])
def test_bad_topics_are_refused(writer, topics):
    with pytest.raises(UserError):
        writer.write(topics)
