"""The bundled writer, as its users meet it."""

import json
import re
import socket
from pathlib import Path

import pytest

import prosefold
from prosefold import UserError
from prosefold.corpus.topics import read_arguments, read_topics
from prosefold.lab.engines.tracing import traced_essay
from prosefold.runtime.folder import BUNDLED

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


def test_a_topic_word_leads_to_its_own_node_and_attention_stays_apart(writer):
    essays = writer.write(TOPICS, samples=8)
    named = [word for essay in essays for word in essay.words if word.text.lower() in TOPICS]
    assert len(named) >= 24 and all(w.topic == w.node == w.text.lower() for w in named)
    assert any(word.attended != word.node for word in named)
    assert any(essay.concepts for essay in essays)
    for essay in essays:
        assert [tie.name for tie in essay.mentions if tie.spans] == TOPICS
        for tie in essay.mentions + essay.concepts:
            assert all(tie.name[:-1] in essay.text[a:b].lower() for a, b in tie.spans)
        assert all(tie.topics and set(tie.topics) <= set(TOPICS) for tie in essay.concepts)


def test_one_chinese_topic_leaves_english_its_spaces(writer):
    text = writer.write(["赵翾昇", "school", "beach"]).text
    assert "赵翾昇" in text and not re.search(r"[a-z.]赵|昇[a-z]|\.[A-Z]|。", text)
    sentences = ["He met赵翾昇at school.", "It rained."]
    assert traced_essay(["赵翾昇"], sentences).text == "He met 赵翾昇 at school. It rained."
    assert traced_essay(["雨"], ["下雨了。", "他用app。"]).text == "下雨了。他用app。"


@pytest.mark.download
def test_writer_lm_tells_one_story_without_junk_however_many_words_are_asked():
    try:
        model = prosefold.load("writer-lm", device="cpu")
    except UserError as error:
        if "cannot be downloaded" not in str(error):
            raise
        pytest.skip("the backbone cannot be downloaded")
    essay = model.write(["dog", "beach"], words=200)
    assert re.fullmatch(r"[\w .,'!]+", essay.text) and len(essay.words) < 70
    assert "end sooner" in essay.notes[0]
    text = model.write(["passport", "honey", "earthquake", "chess"], words=120).text
    assert "honey" in text.lower() and not re.search("[a-z][A-Z]", text)


@pytest.mark.parametrize(
    ("typed", "topics", "unsure"),
    [
        ("climate change, Marie Curie", ["climate change", "Marie Curie"], False),
        ('"climate change" ocean', ["climate change", "ocean"], False),
        ("“salt, fat” 'ice cream'", ["salt, fat", "ice cream"], False),
        ("McDonald's, rock 'n' roll", ["McDonald's", "rock 'n' roll"], False),
        ("1984,2001", ["1984", "2001"], False),
        ("$3,000,tax", ["$3,000", "tax"], False),
        ("青春 梦想", ["青春", "梦想"], False),
        ("a\0b,\ufeffc", ["a b", "c"], False),
        ("climate change", ["climate", "change"], True),
        ("Marie Curie radium", ["Marie Curie", "radium"], True),
        ("Paris London Tokyo", ["Paris", "London", "Tokyo"], True),
    ],
)
def test_topics_are_read_as_typed_and_a_guess_is_shown(typed, topics, unsure):
    reading = read_topics(typed)
    assert reading.topics == topics and (" | ".join(topics) in (reading.note or "")) == unsure


def test_commas_group_a_commands_arguments():
    assert read_arguments(["ice cream", "dog"]) == (["ice cream", "dog"], None)
    assert read_arguments(["dog,", "beach"]) == (["dog", "beach"], None)
    reading = read_arguments(["climate", "change,", "Marie", "Curie", "ice cream"])
    assert reading.topics == ["climate change", "Marie Curie", "ice cream"] and reading.note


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


def test_the_chinese_writer_uses_every_topic_and_does_not_loop(run, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it needs no network"))
    topics = "青春", "梦想", "坚持"
    text = run("write", *topics, "--model", "writer-zh").out.strip()
    stretches = [text[start : start + 10] for start in range(len(text) - 9)]
    assert all(topic in text for topic in topics) and " " not in text
    assert len(set(stretches)) == len(stretches) > 30
    assert sum(path.stat().st_size for path in (BUNDLED / "writer-zh").iterdir()) < 10e6
