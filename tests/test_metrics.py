import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from toys import write_corpus

import prosefold
from prosefold.corpus.example import Example
from prosefold.metrics.intervals import bootstrap_intervals
from prosefold.metrics.rouge import Rouge

LINE = st.lists(st.sampled_from(["dogs", "dog", "Running", "ran", "a", "3", ","]), min_size=1)
TEXT = st.lists(LINE.map(" ".join), min_size=2, max_size=3).map("\n".join)


def rouge(output, reference):
    return Rouge.suited_to([reference]).score([output], [reference])[0].tolist()


@given(TEXT, TEXT)
def test_rouge_equals_googles(output, reference):
    scores = RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=True).score(
        reference, output
    )
    assert rouge(output, reference) == pytest.approx([100 * s.fmeasure for s in scores.values()])


@pytest.mark.parametrize(
    ("output", "reference"),
    [
        ("我喜欢学习",) * 2,
        ("我 喜欢 学习", "我喜欢学习"),
        ("ฉันชอบเรียน",) * 2,
        ("Él comió ñandú",) * 2,
    ],
)
def test_equal_texts_score_100_in_any_script(output, reference):
    assert rouge(output, reference) == [100] * 3
    assert rouge("", reference) == [0] * 3


def test_accented_words_are_not_cut_apart():
    assert rouge("caña", "caía")[0] == 0


def test_rouge_l_is_summary_level_even_without_line_breaks():
    assert rouge("The dog ran off. A cat sat down.", "A cat sat down. The dog ran off.")[2] == 100


def test_repeats_earn_nothing():
    assert rouge("a a a a b", "a b")[0] == pytest.approx(57.1, abs=0.05)


def test_the_interval_is_about_two_standard_errors():
    values = np.random.default_rng(1).normal(40, 10, (400, 1))
    error = 1.96 * values.std() / 20
    expected = [values.mean() - error, values.mean() + error]
    assert bootstrap_intervals(values)[0] == pytest.approx(expected, abs=0.15)


def test_evaluation_shows_copying_and_signs_of_false_statements(tmp_path):
    article = "Ann Lee sold the red boat. Bo Chen bought a blue drum. It rained. It cleared."
    rows = [
        Example(1, article, "Ann Lee sold the red boat."),
        Example(2, article, "x"),
        Example(3, article),
    ]
    data = write_corpus(tmp_path / "rows.csv", rows)
    found = prosefold.evaluate(
        data=data, outputs=["Ann Lee sold a blue drum.", "So Cy won", "unscored"]
    )
    assert (found.examples, found.skipped) == (2, 1)
    assert found.rouge1 == found["rouge1"] == 25
    expected = {
        "words": 4.5,
        "copy_rate": 100 * 6 / 9,
        "new_1grams": 100 * 3 / 9,
        "new_2grams": 100 * 3 / 7,
        "new_3grams": 100 * 3 / 5,
        "unsupported": 50,
        "spliced": 50,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found.baselines["lead-3"]["rouge1"] == pytest.approx(30)
    assert found.baselines["lead-3"]["spliced"] == 0
    assert "tokens:english" in found.signature


@pytest.mark.real_data
def test_the_known_scores_of_sees_outputs(real_data):
    outputs = real_data / "published-outputs" / "see-2017-coverage.jsonl.xz"
    found = prosefold.evaluate(data=real_data / "cnndm", outputs=outputs)
    assert [found.rouge1, found.rouge2, found.rougeL] == pytest.approx(
        [39.26, 17.23, 36.17], abs=0.01
    )
