"""The default summarizer, as its users meet it."""

import pickle
import random
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from toys import ARTICLE, ARTICLE_PATH

import prosefold
from prosefold.text.words import is_word, split_words

BUNDLED = Path(prosefold.__file__).parent / "bundled"
_, *PARAGRAPHS = ARTICLE.strip().split("\n\n")
BODY = "\n\n".join(PARAGRAPHS)
NOUNS = [
    word
    for word in (BUNDLED / "summarizer" / "vocabulary.txt").read_text("utf-8").split()
    if word.isalpha() and word.endswith(("tion", "ment", "ness", "ity"))
]


def count(text):
    return sum(map(is_word, split_words(str(text)).keys))


def report(paragraphs):
    """60 words a paragraph, about nothing."""
    chance = random.Random(0)
    sentence = "The {} of the {} improved the {} of every {} and {} in 1990."
    return "\n\n".join(
        " ".join(sentence.format(*chance.sample(NOUNS, 5)) for _ in range(4))
        for _ in range(paragraphs)
    )


def test_the_readmes_command_imports_no_torch_and_needs_no_network():
    program = (
        "import socket, sys; socket.socket.connect = None; from prosefold.cli import main;"
        "code = main(sys.argv[1:]); assert not {'torch', 'transformers'} & set(sys.modules);"
        "sys.exit(code)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, "summarize", ARTICLE_PATH])
    assert printed.decode().startswith("The town of Port Elling")


def test_the_bundled_weights_are_small_and_have_cards():
    folders = BUNDLED / "summarizer", BUNDLED / "grammar"
    assert sum(path.stat().st_size for folder in folders for path in folder.iterdir()) <= 10**7
    assert all("train" in (folder / "README.md").read_text("utf-8") for folder in folders)


def test_phrases_are_the_whole_summary_and_point_at_their_sources(summarizer):
    summary = summarizer.summarize(ARTICLE)
    assert 40 < count(summary) < 90 and not summary.notes
    assert "".join(p.text for p in summary.phrases).replace(" ", "") == "".join(
        summary.text.split()
    )
    for phrase in summary.phrases:
        assert summary.text[slice(*phrase.span)] == phrase.text and not phrase.splice
        assert ARTICLE[slice(*phrase.source)].lower() == phrase.text.lower()
    assert sorted(summary.phrases, key=lambda phrase: phrase.source) == list(summary.phrases)


@pytest.mark.parametrize("words", [20, 40, 80, 150])
def test_words_sets_the_length(summarizer, words):
    summary = summarizer.summarize(ARTICLE, words=words)
    assert 0.6 * words <= count(summary) <= words and not summary.notes


@pytest.mark.parametrize("sentences", [1, 2, 5])
def test_sentences_sets_the_length(summarizer, sentences):
    assert len(summarizer.summarize(ARTICLE, sentences=sentences).text.split("\n")) == sentences


def test_nothing_is_cut_unsafely_to_fit(summarizer):
    summary = summarizer.summarize(ARTICLE, words=2)
    assert 4 <= count(summary) < 20 and summary.text.endswith(".") and "over" in summary.notes[0]


def test_a_long_report_gets_a_longer_summary_from_all_its_parts(summarizer):
    text = report(350)  # more than the network takes at once
    summary = summarizer.summarize(text)
    assert 200 <= count(summary) <= 270
    assert {5 * phrase.source[0] // len(text) for phrase in summary.phrases} == set(range(5))


@pytest.mark.parametrize("text", ["Hello", "...", "It rained in Oslo.", "😀"])
def test_a_tiny_text_is_its_own_summary(summarizer, text):
    assert str(summarizer.summarize(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "word " * 3000,
        "x" * 100_000,
        "a." * 3000,
        "\n" * 9999 + BODY,
        '"(' * 2000,
        "A: b\n" * 900,
        f"Pi is 3.{'14' * 19}x",
    ],
    ids=range(7),
)
def test_odd_texts_get_a_summary(summarizer, text):
    assert summarizer.summarize(text).text


def test_terminal_codes_do_not_reach_the_summary(summarizer):
    text = "The \x1b[31mbuild\x1b[0m failed on two\x07 machines."
    assert summarizer.summarize(text).text == "The build failed on two machines."


def test_a_repeated_sentence_comes_once(summarizer):
    sentence = "The council approved a new bridge over the river."
    assert summarizer.summarize(f"{sentence} " * 30).text == sentence


def test_wrapped_lines_give_the_same_summary(summarizer):
    wrapped = "\r\n\r\n".join(textwrap.fill(p, 72, break_on_hyphens=False) for p in PARAGRAPHS)
    assert summarizer.summarize(wrapped).text == summarizer.summarize(BODY).text


def test_sampling_follows_its_seed(summarizer):
    texts = [summarizer.summarize(ARTICLE, temperature=1, seed=n).text for n in (0, *range(6))]
    assert texts[0] == texts[1] and len(set(texts)) > 2


def test_a_saved_or_pickled_model_gives_the_same_summary(summarizer, tmp_path):
    summarizer.save(tmp_path / "copy")
    for copy in (prosefold.load(tmp_path / "copy"), pickle.loads(pickle.dumps(summarizer))):
        assert copy.summarize(ARTICLE) == summarizer.summarize(ARTICLE)


def test_lead_3():
    model = prosefold.load("lead-3")
    assert model.summarize("We ran. He sat!\nWhy? No idea.").text == "We ran.\nHe sat!\nWhy?"
    assert model.summarize("We ran. He sat! Did she?", words=5).text == "We ran.\nHe sat!"
