"""The bundled rewriter, as its users meet it."""

import random
import socket
import textwrap
from pathlib import Path

import pytest
from toys import ARTICLE, news, train_tiny

import prosefold
from prosefold import UserError
from prosefold.corpus.example import Example
from prosefold.lab.engines.summary_decoding import _without_stub
from prosefold.metrics.copying import ngrams
from prosefold.text.words import is_word, split_words

_, *PARAGRAPHS = ARTICLE.strip().split("\n\n")
FOLDER = Path(prosefold.__file__).parent / "bundled" / "rewriter"
_VOCABULARY = (FOLDER / "vocabulary.txt").read_text("utf-8").split("\n")
BODY = "\n\n".join(PARAGRAPHS)


def words_of(text):
    return list(filter(is_word, split_words(str(text)).keys))


def filler(sentences):
    """Sentences about nothing, from words that the example article lacks."""
    chance = random.Random(0)
    words = [
        word
        for word in _VOCABULARY[300:]
        if word.isalpha() and word.islower() and word not in ARTICLE
    ]
    return " ".join(
        "Then the {} of a {} was {} in {}.".format(*chance.sample(words, 4))
        for _ in range(sentences)
    )


def test_the_summary_is_cased_prose_that_points_at_its_sources(rewriter):
    summary = rewriter.summarize(ARTICLE)
    assert 25 < len(summary.text.split()) < 90 and not summary.notes
    assert "tidal power station" in summary.text
    for line in summary.text.split("\n"):
        assert not line[0].islower() and line.rstrip('"')[-1] == "." and " ," not in line
    copied = [phrase for phrase in summary.phrases if phrase.source]
    assert sum(len(phrase.text) for phrase in copied) > 0.8 * len(summary.text)
    assert all(ARTICLE[slice(*p.source)][1:] == p.text[1:] for p in copied)


def test_it_needs_no_network(monkeypatch):
    monkeypatch.delattr(socket, "socket")
    assert "Port Elling" in prosefold.load("rewriter").summarize(" ".join(PARAGRAPHS[:2])).text


def test_the_bundled_model_is_small_and_has_a_card():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) <= 10_000_000
    assert "prosefold train" in (FOLDER / "README.md").read_text("utf-8")


def test_spelling_and_unknown_names_survive(rewriter):
    opening = "U.S. chef Zxqvian Müller didn't pay McDonald's $3,000.50 for “赵翾昇” on Tuesday."
    summary = rewriter.summarize(f"{opening} {opening.replace('Tuesday', 'time')} {filler(30)}")
    assert opening.removesuffix(" on Tuesday.") in summary.text
    assert "<" not in summary.text


@pytest.mark.parametrize("words", [12, 20, 40, 80])
def test_words_sets_the_length(rewriter, words):
    summary = rewriter.summarize(ARTICLE, words=words)
    assert 0.5 * words <= len(words_of(summary)) <= words
    assert summary.text.rstrip('"').endswith(".")


@pytest.mark.parametrize("text", ["Hello", "...", "It rained in Oslo.", "😀"])
def test_a_tiny_text_is_its_own_summary(rewriter, text):
    assert str(rewriter.summarize(text)) == text


def test_all_of_a_long_article_is_considered_and_its_opening_counts_most(rewriter):
    late = "Engineer Zxqvian Oduya won the Brightwater prize for the tidal power station."
    text = f"{BODY} {filler(2100)} {late}"
    assert len(text.split()) > 20_000
    summary = rewriter.summarize(text)
    assert "tidal power station" in summary.text and not summary.notes
    codec = rewriter.engine.generator.codec
    item = codec.encode(Example("", f"{PARAGRAPHS[0]} {filler(150)} {late} {late}"))
    assert item.details["position"].max() > 1500
    assert {"elling", "zxqvian"} <= set(codec.words(item, item.source.tolist()))


def test_sentences_come_in_the_articles_order(rewriter):
    assert rewriter.summarize(BODY).text.startswith("The town of Port Elling")


def test_a_short_article_gets_a_shorter_summary(rewriter):
    assert (
        10 < len(words_of(rewriter.summarize(PARAGRAPHS[0]))) < 0.8 * len(words_of(PARAGRAPHS[0]))
    )


def test_a_model_that_reads_only_the_opening_says_so(pairs, tmp_path):
    settings = {"model.window": "opening", "model.source_tokens": 30}
    model = train_tiny("pgc", pairs, tmp_path / "run", settings, steps=2)
    assert (
        "only the first 30 tokens" in model.summarize(" ".join(e.source for e in news(20))).notes[0]
    )


@pytest.mark.parametrize("text", ["word " * 3000, "x" * 100_000, "a." * 3000, "\n" * 9999 + BODY])
def test_odd_texts_get_a_summary(rewriter, text):
    assert rewriter.summarize(text).text


def test_a_repeated_sentence_gives_no_repeated_trigram(rewriter):
    summary = rewriter.summarize(
        "The council approved a new bridge over the river on Monday. " * 10
    )
    triples = ngrams(words_of(summary), 3)
    assert triples and len(set(triples)) == len(triples)


def test_ten_inputs_give_ten_outputs_whatever_their_neighbours(rewriter):
    texts = [BODY.replace("Port Elling", f"Port {letter}arth") for letter in "BCDFGHJKLM"]
    texts[3:3] = ["", PARAGRAPHS[0]]
    together = rewriter.summarize(texts)
    assert len({summary.text for summary in together}) == 12
    assert together == [rewriter.summarize(text) for text in texts]


def test_wrapped_lines_give_the_same_summary(rewriter):
    wrapped = "\n\n".join(textwrap.fill(p, 72, break_on_hyphens=False) for p in PARAGRAPHS)
    assert rewriter.summarize(wrapped).text == rewriter.summarize(BODY).text


@pytest.mark.parametrize(
    "text",
    [
        "市政府今天宣布，新的地铁线路将在明年春天开通。这条线路全长二十公里，共有十五个车站。",
        "शहर ने मंगलवार को अपना पहला बिजलीघर चालू किया। इससे हज़ारों घरों को बिजली मिलेगी।",
        "Die Stadt hat am Dienstag ihr erstes Gezeitenkraftwerk eingeschaltet. Es liefert Strom.",
        "La ville a inauguré mardi sa première centrale marémotrice. Les pêcheurs sont inquiets.",
    ],
)
def test_another_language_is_said_to_be_so_and_only_quoted(rewriter, text):
    summary = rewriter.summarize(text)
    assert "not in the language" in summary.notes[0]
    assert summary.text and all(line in text for line in summary.text.split("\n"))


def test_sampling_follows_its_seed(rewriter):
    a, b, c = (rewriter.summarize(ARTICLE, temperature=1, seed=seed) for seed in (1, 1, 2))
    assert a == b != c


@pytest.mark.parametrize(
    ("text", "options"),
    [("x", {"words": 0}), ("x", {"beam": 999}), ([None], {}), ("x " * 3_000_000, {})],
    ids=["words", "beam", "type", "size"],
)
def test_bad_requests_are_refused(rewriter, text, options):
    with pytest.raises(UserError):
        rewriter.summarize(text, **options)


def test_a_stub_that_was_broken_off_to_meet_a_length_is_dropped():
    source = ["we", "won", "big", ".", "it", "will", "supply", "homes", "."]
    assert _without_stub([*source[:7], "."], source, 6) == source[:4]
    assert _without_stub(source, source, 6) == source
