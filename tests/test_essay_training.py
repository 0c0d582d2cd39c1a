import pytest
import torch
from toys import corpus_for, log_of, stories, tiny_settings, train_tiny

import prosefold
from prosefold import UserError
from prosefold.corpus.example import Example
from prosefold.corpus.layouts import ESSAYS
from prosefold.corpus.splits import read_split
from prosefold.corpus.topics import parse_topics
from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.recipes import load_recipe
from prosefold.text.casing import restore_capitals
from prosefold.text.keywords import Keywords

QUICK = {"stages.reconstruction.learning_rate": 0.02, "model.dropout": 0}


@pytest.fixture
def essays(tmp_path):
    return corpus_for("writer", tmp_path / "essays.csv", stories(50))


@pytest.mark.parametrize(
    "text",
    [
        "ice cream, dog",
        "ice cream;dog;",
        "ice cream、dog",
        " ice  cream | dog | Dog",
        "['ice cream', \"dog\"]",
    ],
)
def test_topics_as_people_type_them(text):
    assert parse_topics(text) == ["ice cream", "dog"]


def test_spaces_separate_topics_when_nothing_else_does():
    assert parse_topics("dog  $3,000 beach") == ["dog", "$3,000", "beach"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "我 爱 大学生活 。 </d> 大学 生活\n\n好 。 </d> 好\n",
            [("大学\n生活", "我 爱 大学生活 。"), ("好", "好 。")],
        ),
        ("One story\nwraps.\n\nAnother.\n", [("", "One story wraps."), ("", "Another.")]),
        ("A story, then.\nAnother.\n", [("", "A story, then."), ("", "Another.")]),
        ("topics\tessay\na, b\tText.\nc d\tMore.\n", [("a\nb", "Text."), ("c d", "More.")]),
    ],
)
def test_text_files_of_essays(tmp_path, text, expected):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    rows = read_split(tmp_path / "a.txt", "train", ESSAYS.for_training(None, None))
    assert [(row.source, row.target) for row in rows] == expected


def test_fifty_rows_train_with_no_graph_or_vectors(essays, tmp_path, capsys):
    settings = tiny_settings("tegke")
    model = prosefold.train("tegke", data=essays, out=tmp_path / "run", steps=6, settings=settings)
    assert "derived from the essays" in capsys.readouterr().err
    assert model.write(["kettle", "lynx"]).graph
    for record in log_of(tmp_path / "run", "validation"):
        assert {"bleu", "dist2", "teacher_bleu", "teacher_dist2"} <= record.keys()
        assert record["score"] == pytest.approx(record["bleu"] + 0.05 * record["dist2"], abs=1e-3)
    assert record["stage"] == "adversarial" and 0 <= record["critic_accuracy"] <= 100
    assert "never saw" in model.write(["zxqvian"]).notes[0]


def test_a_given_graph_is_reported_and_kept_in_the_model(essays, tmp_path, run):
    (tmp_path / "edges.tsv").write_text("otter\tUses\tboat\nkayak\tIsA\tboat\nmars\tIsA\tplanet\n")
    arguments = "--data", essays, "--out", tmp_path / "run", "--graph", tmp_path / "edges.tsv"
    assert "has 2 edges and knows 22%" in run("train", "tegke", *arguments, "--steps", 1).err
    (tmp_path / "edges.tsv").unlink()
    model = prosefold.load(tmp_path / "run")
    assert [edge[:3] for edge in model.write(["Kayaks"]).graph] == [
        ("kayak", "IsA", "boat"),
        ("otter", "Uses", "boat"),
    ]
    alone = model.write(["lynx"])
    assert alone.text and not alone.graph


def test_paragraphs_alone_get_their_topics_extracted(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(story.target for story in stories(60)))
    model = train_tiny("writer", tmp_path / "a.txt", tmp_path / "run", QUICK, steps=60)
    assert {"lynx", "drum"} <= {word.text for word in model.write(["lynx", "drum"]).words}


def test_keywords_are_rare_words_in_their_order():
    texts = [
        f"the {w} was the one that was there".split()
        for w in ("otter", "otter", "kettle", "kettle")
    ]
    assert Keywords(texts).topics(["the", "kettle", "was", "there", "by", "otter"], 2) == [
        "kettle",
        "otter",
    ]


def test_chinese_keeps_its_splits_and_comes_out_with_no_spaces(tmp_path):
    places = ["北京", "上海", "广州", "深圳", "成都", "武汉", "西安", "南京", "杭州", "天津"]
    lines = [f"我 喜欢学习 ， 也 想去 <UNK> {place} 。 </d> {place}\n" for place in places]
    (tmp_path / "zhihu.txt").write_text("".join(lines), "utf-8")
    settings = QUICK | {"model.redraws": 0}
    model = train_tiny("writer", tmp_path / "zhihu.txt", tmp_path / "run", settings, steps=80)
    assert "喜欢学习" in model.engine.generator.codec.vocabulary.ids
    text = model.write(["鄱阳湖"]).text
    assert text.startswith("我喜欢学习，也想去") and text.endswith("。") and "鄱阳湖" in text
    assert " " not in text and "<" not in text


def test_a_phrase_is_one_token_to_copy():
    example = Example(1, "New York\nt-shirt\nabsent", "A new T-shirt from New York.")
    codec = TopicCodec.fit(load_recipe("writer").model, [example], None)
    item = codec.encode(example)
    assert codec.words(item, item.target.tolist()) == [
        "a",
        "new",
        "t - shirt",
        "from",
        "new york",
        ".",
    ]
    assert item.details["pending"].tolist() == [True, True, False]


def test_names_in_a_lower_cased_corpus_get_capitals():
    texts = ["gina was at the bank . she was with the dog on monday . i saw gina .".split()] * 2  # noqa: SIM905
    words = ["gina", "she", "bank", "monday", "i"]
    assert restore_capitals(words, texts) == ["Gina", "she", "bank", "Monday", "I"]


@pytest.mark.parametrize("header", ["", "3 2\n"], ids=["glove", "word2vec"])
def test_word_vectors_start_the_embeddings(essays, tmp_path, header):
    (tmp_path / "v.txt").write_text(f"{header}Otter 10 20\nmars 1 1\nboat -10 -20\n")
    settings = {"model.embedding": 2, "stages.reconstruction.frozen": ["embedding"]}
    model = train_tiny(
        "tegke-no-critic", essays, tmp_path / "run", settings, steps=1, vectors=tmp_path / "v.txt"
    )
    ids, table = (
        model.engine.generator.codec.vocabulary.ids,
        model.engine.generator.embedding.detach(),
    )
    otter = table[ids["otter"]]
    assert torch.allclose(otter, -table[ids["boat"]]) and 0 < otter[0] == otter[1] / 2 < 1
    with pytest.raises(UserError, match="2 wide, but the model's are 24"):
        train_tiny("tegke", essays, tmp_path / "other", vectors=tmp_path / "v.txt")
