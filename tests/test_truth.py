"""The summarizer's promise: its sentences are the document's, with safe cuts, and stand alone."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import prosefold
from prosefold.text.words import is_word, split_words

CASES = Path(__file__).parent / "cases" / "text"
LENGTHS = [{}, *({"words": n} for n in (5, 12, 20, 30, 50)), *({"sentences": n} for n in (1, 2))]
AROUND = "The council meets again in March. Residents can send comments until Friday."

# Written apart from the product's lists: each must survive wherever it stands.
GUARDED = {
    "not", "never", "no", "didn't", "if", "unless", "except", "until", "but", "may", "allegedly",
    "according", "said", "claimed", "denied", "rejected", "feared", "whether",
}  # fmt: skip
PARTS = [
    "||Meanwhile, |On Monday, |If prices rise, |According to a rival, |Police said that "
    "|A jury rejected the claim that |Critics feared that ",
    "Ann Lee |Omar Diaz, 41, |Rita Voss, a banker, |Tom Ek, who denied any fraud, |no member "
    "|the mayor (not the clerk) |the firm -- allegedly bankrupt -- |the board, which met in Oslo, ",
    "sold |never sold |didn't buy |may have closed |allegedly burned |did not build ",
    "the old mill|two ferries|a bakery in Leeds|the bridge (built in 1920)",
    ".| after a long strike.|, leaving 40 people jobless.| unless banks object."
    "| and hired a lawyer.|, according to a report.|, a witness claimed.| but later regretted it."
    "| until the flood came.|, except on Sundays.| after asking whether debts were paid.",
]
sentences = st.tuples(*(st.sampled_from(part.split("|")) for part in PARTS)).map("".join)


def words_of(text):
    return list(filter(is_word, split_words(text).keys))


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(word in rest for word in part)


def texts_of(model, text):
    return {model.summarize(text, **length).text for length in LENGTHS}


@given(st.lists(sentences, min_size=1, max_size=9), st.sampled_from(LENGTHS), st.integers(0, 9))
def test_each_line_is_one_sentence_with_its_guarded_words(summarizer, document, length, seed):
    document = [sentence[0].upper() + sentence[1:] for sentence in document]
    text = " ".join(document)
    summary = summarizer.summarize(text, temperature=seed % 3, seed=seed, **length)
    start = 0
    for line in summary.text.split("\n"):
        first = next(phrase for phrase in summary.phrases if phrase.span[0] == start)
        source = words_of(document[text.count(". ", 0, first.source[0])])
        assert is_subsequence(words_of(line), source)
        assert [w for w in words_of(line) if w in GUARDED] == [w for w in source if w in GUARDED]
        start += len(line) + 1


pieces = st.sampled_from([*"aB é中।.?!,:;\"'“”()[]-—1\n\t*#", " The ", " he ", "\n\n", "Ann: "])


@given(st.lists(pieces, max_size=80).map("".join), st.sampled_from(LENGTHS))
def test_no_character_is_added_or_moved_in_any_text(summarizer, text, length):
    summary = summarizer.summarize(text, **length)
    assert bool(summary.text) == bool(text.strip())
    for line in summary.text.split("\n"):
        assert is_subsequence("".join(line.replace("…", "").lower().split()), text.lower())


@pytest.mark.parametrize(
    ("sentence", "shortest"),
    [
        ("LONDON (Reuters) - The bank raised its rate again.", "The bank raised its rate again."),
        ("Ann Lee, 41, won the town's prize.", "Ann Lee won the town's prize."),
        ("The mill, which opened in 1920, employs 40 people.", "The mill employs 40 people."),
        ("Meanwhile, the river flooded two villages.", "The river flooded two villages."),
        ("The dam (built in 1931) holds a deep lake.[4]", "The dam holds a deep lake."),
        ("Patients who take the drug should avoid alcohol.", None),
        ("Nobody was hurt in the fire on Monday.", None),
        ("Diaz stole the money, according to a former partner.", None),
        ("Diaz stole the money, prosecutors alleged.", None),
        ("The club was not founded in Leeds in 1920.", None),
    ],
)
def test_the_shortest_form_of_a_sentence(summarizer, sentence, shortest):
    assert summarizer.summarize(sentence, words=1).text == (shortest or sentence)


def test_an_alternative_is_never_cut(summarizer):
    sentence = "Drugs are either agonists to receptors, stimulating them, or antagonists, blocking."
    assert all("or antagonists" in text for text in texts_of(summarizer, sentence))


def test_a_cut_never_moves_a_clause_onto_another_person(summarizer):
    sentence = "Lee met Ann Voss, the wife of Tom Voss, who died in May."
    assert all(
        "died" not in text or "Tom Voss, who" in text for text in texts_of(summarizer, sentence)
    )


@pytest.mark.parametrize("name", ["summarizer", "lead-3"])
def test_a_denial_stays_with_its_claim(name):
    texts = texts_of(prosefold.load(name), (CASES / "denial.txt").read_text("utf-8"))
    claims = [text for text in texts if "killed" in text]
    assert claims and all("jury on Monday rejected the claim that John" in text for text in claims)


@pytest.mark.parametrize("name", ["summarizer", "lead-3"])
def test_a_turnabout_misleads_at_no_length(name):
    for text in texts_of(prosefold.load(name), (CASES / "turnabout.txt").read_text("utf-8")):
        assert "were told" not in text or "the opposite is true" in text
        assert "He had" not in text or "Tomas Reed" in text
        assert "a third" not in text or ("If the wet" in text and "disputed estimate" in text)


@pytest.mark.parametrize(
    ("passage", "leaning", "needed"),
    [
        ("Ann Lee runs the port. She doubled the port's trade in a year.", "doubled", "Ann Lee"),
        ("Two firms bid for the port. They offered $9 million each.", "offered", "Two firms"),
        ("The port wants a crane. This would double the port's trade.", "double", "crane"),
        ("The port has a crane and a tug. The latter sank on Monday.", "sank", "tug"),
        ("Men took the port. Within weeks, Lee admitted they were police.", "admitted", "Men took"),
        ("Ten years ago, it was calm. Lee shot a man at the port.", "shot", "years ago"),
        ("Sailors believed that the port was closed. That was false.", "believed", "false"),
        ('"The port is safe. Ships can come," Ann Lee told reporters.', "is safe", "Ann Lee"),
    ],
)
def test_a_sentence_comes_with_what_it_leans_on(summarizer, passage, leaning, needed):
    for text in texts_of(summarizer, f"{passage} {AROUND}") | texts_of(
        summarizer, f"{AROUND} {passage}"
    ):
        assert leaning not in text or needed in text


def test_an_opening_about_an_unnamed_person_is_passed_over(summarizer):
    text = f"She doubled the port's trade in a year. Ann Lee has run the port since May. {AROUND}"
    assert not any("She" in summary for summary in texts_of(summarizer, text))


def test_headings_captions_and_references_are_not_chosen(summarizer):
    text = (
        "Port closes after storm\n\nBy Ann Lee\n\nThe port closed on Monday after a storm.\n\n"
        "Figure 1: The port closed after the storm.\n\nRead more: The storm closed the port.\n\n"
        "closed the port after the storm on Monday.\n\nAbove is the port after the storm.\n\n"
        f"{AROUND}\n\nReferences\n\nLee, A. (2020). The storm closed the port. Port Press."
    )
    lines = {line for summary in texts_of(summarizer, text) for line in summary.split("\n")}
    assert all(line.startswith(("The port closed", "The council", "Residents")) for line in lines)
    assert not any("after the storm" in line for line in lines)


def test_a_transcripts_line_keeps_its_speaker_and_loses_its_fillers(summarizer):
    text = (
        "Ann: Okay.\nBob: Hello. So, um, we we need a cheaper battery for the ER remote.\n"
        "Ann: The cheaper battery for the new remote was We need the remote.\nBob: Right.\n"
    )
    assert summarizer.summarize(text).text == "Bob: We need a cheaper battery for the ER remote."
