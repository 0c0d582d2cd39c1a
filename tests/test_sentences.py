"""What counts as a sentence, in the files of cases/text and in others of their kinds."""

from pathlib import Path

import pytest

import prosefold
from prosefold.text.sentences import split_sentences
from prosefold.text.words import split_words

CASES = Path(__file__).parent / "cases" / "text"


@pytest.fixture(params=["summarizer", "lead-3"], scope="module")
def model(request):
    return prosefold.load(request.param)


def case(name):
    return (CASES / f"{name}.txt").read_text("utf-8")


def lines_of(model, text):
    """Every line that it gives at any of several lengths."""
    lengths = [{}, {"words": 8}, {"words": 20}, {"words": 40}, {"sentences": 9}]
    return {line for own in lengths for line in model.summarize(text, **own).text.split("\n")}


def sentences_of(text):
    words = split_words(text)
    return [words.quote(sentence) for sentence in split_sentences(words)]


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Lee met Mr. J. R. Okoro at 5 p.m. on Jan. 3.| They left.",
        "Sales in the U.S. rose.| The U.S. Senate met.| It moved to the U.K.| Profits fell.",
        "We sell nuts, bolts, etc.| Prices vary, e.g. by size.",
        "See Smith et al. (2020, pp. 3-4) and Fig. 2.| Both agree, cf. Ch. 5.",
        "It is in 17 F.3d 12 (9th Cir. 1994).| The court agreed.",
        "Salt cracks piers.[12]| Sealing helps.³| Few towns seal.4| Most repair.",
        'She said "Stop.| Now."| He stopped.',
        'A 12" pipe burst.| The road flooded.| Nobody was hurt.',
        "It runs on Node.js and ASP.NET 4.8.| Write to a.b@example.org.| We reply.",
        "It failed (twice. Really) on Monday.| We left.",
        '"Why?" she asked.| Nobody knew.',
        '"Run!" Ann Lee said, and ran.| "Why?"| Bob said nothing.',
        "He mocked even -- blasphemy! -- Star Wars.| Fans fumed.",
        "the u.s. won .| it was 2.5 times faster .",
        "桥关闭了。|为什么？|因为有裂缝。",
        "彼は「行く。待て。」と言った。|雨が降った。",
        "پل بند ہے۔| کیوں؟| دراڑیں ہیں۔",
        '다리는 2020.3.30. 폐쇄되었다.| 시장은 "안전하다." 라고 말했다.',
        "সেতু বন্ধ।| ফেরি চলবে।",
        "Der Rat tagt am 2. Mai und das ist z. B. für die Stadt neu.| Er zahlt ca. 3 Euro.",
        "M. Dupont est dans la ville avec les amis.| Il ne part pas.",
    ],
)
def test_sentences_end_at_the_bars(marked):
    assert sentences_of(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@pytest.mark.parametrize(
    ("name", "openings"),
    [
        ("citations", "Lind et|The effect|We measured|Bridges with|We conclude"),
        ("legal", "The court|Under 42|The judge|The owners|A hearing"),
        ("abbrev-end", "The firm|Sales|It sells|Most buyers|Staff|The shares"),
        ("urls", "The council|The survey|The bridge|Repairs|A free|Shop|The mayor|The state"),
        ("german", "Der Stadtrat|Die Reparatur|»Die|Das sagte|Eine Fähre|Viele"),
        ("japanese", "市議会|技師|市長|修理|工事|商店主"),
        ("arabic", "قرر|وجد|كم|يقول|ستعمل|يخشى"),
        ("hindi", "नगर|इंजीनियरों|इस|मरम्मत|काम|दुकानदारों|महापौर|राज्य|स्कूल|लोगों"),
        ("thai", "สภา|วิศวกร|สะพาน|การซ่อม|จะมี|เจ้าของ"),
    ],
)
def test_lines_are_whole_sentences(model, name, openings):
    sentences, openings = sentences_of(case(name)), openings.split("|")
    assert len(sentences) == len(openings)
    assert all(map(str.startswith, sentences, openings, strict=False))
    for line in lines_of(model, case(name)):
        if line.isascii():  # English may have cuts
            assert line.endswith(".") and line.startswith(tuple(openings))
        else:
            assert line in sentences


@pytest.mark.parametrize("name", ["hindi", "arabic", "thai"])
def test_other_scripts_keep_to_a_length(model, name):
    short, long = (model.summarize(case(name), words=words).text for words in (14, 32))
    assert len(short) < len(long) < len(case(name))


@pytest.mark.parametrize("mark", ["- ", "* ", "• ", "  - [ ] ", "(a) "])
def test_bullets_give_whole_items(model, mark):
    items = {line[2:] for line in case("bullets").splitlines() if line.startswith("- ")}
    assert lines_of(model, case("bullets").replace("\n- ", f"\n{mark}")) <= items


@pytest.mark.parametrize("name", ["numbered-list", "contents", "footnote-marks", "pdf-hyphens"])
def test_marks_and_front_matter_stay_out(model, name):
    lines = lines_of(model, case(name))
    for line in lines:
        assert line[0].isupper() and line.endswith(".") and len(line.split()) > 5
        assert not any(junk in line for junk in ("[", ". .", "- ", "Contents", "Decisions"))
    assert any("after engineers found deep cracks" in line for line in lines)


def test_a_hyphen_of_a_compound_stays_at_a_lines_end(model):
    text = "The council hired a well-\nknown firm of engi-\nneers for the bridge."
    assert (
        model.summarize(text).text
        == "The council hired a well-known firm of engineers for the bridge."
    )


def test_a_text_without_stops_gives_marked_stretches_and_a_note(model):
    text = case("no-punctuation")
    summary = model.summarize(text, words=50)
    assert "no sentences" in summary.notes[0]
    for line in summary.text.split("\n"):
        assert line.endswith(" …") and line.strip("… ") in text


def test_hindi_is_scored_by_its_sentences(run):
    files = CASES / "hindi-rouge.jsonl", CASES / "hindi-rouge.txt"
    table = run("evaluate", "--data", files[0], "--outputs", files[1]).out
    row = next(line for line in table.splitlines() if line.startswith("rougeL"))
    assert row.split()[1] == "100.00" and all(len(cell) <= 6 for cell in row.split()[1:])
