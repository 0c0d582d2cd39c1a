import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from toys import corpus_for

import prosefold
from prosefold.corpus.example import Example
from prosefold.metrics.essay_figures import Novelty, References, distinct
from prosefold.metrics.essay_words import EssayWords

TEXT = st.lists(st.sampled_from("abcde"), min_size=1, max_size=9)


@given(TEXT, st.lists(TEXT, min_size=1, max_size=3))
def test_the_papers_bleu_equals_nltks(output, references):
    expected = sentence_bleu(references, output, (0, 1, 0, 0), SmoothingFunction().method1)
    assert References(references).bleu(output) == pytest.approx(expected)


def test_dist_is_pooled():
    assert distinct(["abab", "abc"], 1) == 3 / 7
    assert distinct(["abab", "abc"], 2) == 3 / 5


def test_novelty_halves_its_threshold_until_some_topics_are_alike():
    novelty = Novelty([("ab", "wx"), ("acde", "wxyz"), ("q", "y")])
    assert novelty("ab", "wxyz") == 0.5  # only the first is above 0.5
    assert novelty("a", "wxyz") == 0.5  # only the first is above 0.25
    assert novelty("c", "wx") == 0.5
    assert novelty("n", "y") == 0  # none overlaps, so all count


def test_prose_is_split_as_its_corpus_is():
    assert EssayWords(["he did n't go ."])("He didn't go.") == ["he", "did", "n't", "go", "."]
    chinese = EssayWords(["大学 生活 很 好 ， 非985 也 是 。"])
    assert chinese("大学生活也是很好。") == ["大学", "生活", "也", "是", "很", "好", "。"]
    assert chinese("大 学生 非985 也 是 。") == ["大", "学生", "非985", "也", "是", "。"]


def test_evaluation_of_essays(tmp_path):
    test = [
        Example(1, "ice cream\ndog", "a dog ate ice cream ."),
        Example(2, "Dog\nice cream", "it ran off ."),
    ]
    corpus_for("writer", tmp_path / "test.csv", test)
    outputs = ["A dog ran off.", "Dogs ate ice cream."]
    assert prosefold.evaluate(data=tmp_path, outputs=outputs).novelty is None
    corpus_for("writer", tmp_path / "train.csv", [Example(3, "dog", "a dog ran off .")])
    found = prosefold.evaluate(data=tmp_path, outputs=outputs)
    expected = {"bleu": 75, "dist1": 90, "dist2": 100, "coverage": 50, "novelty": 100 * 8 / 9 / 2}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    same = prosefold.evaluate(data=tmp_path, outputs=[row.target for row in test])
    assert same.standard_bleu == pytest.approx(100) and found.standard_bleu < 50


@pytest.mark.real_data
def test_the_known_scores_on_zhihu(real_data):
    folder = real_data / "zhihu-official"
    found = prosefold.evaluate(data=folder, outputs=folder / "retrieved.jsonl.xz")
    assert [found.bleu, found.dist1, found.dist2] == pytest.approx([3.42, 1.96, 7.39], abs=0.005)
