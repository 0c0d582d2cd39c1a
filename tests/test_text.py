import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import ARTICLE

from prosefold.lab.engines.summary_prose import write_summary
from prosefold.text.paragraph import write_paragraph
from prosefold.text.prose import text_of
from prosefold.text.sentences import sentence_lines, split_sentences, whole_sentences
from prosefold.text.vocabulary import Vocabulary
from prosefold.text.words import split_words

TRICKY = st.lists(
    st.sampled_from([*"aIs.'\"’“”()-\n ,$3é我们。\u0301\x1c", "n't", "U.S.", " the ", "Mr."]),
    max_size=25,
).map("".join)


def sentences(text):
    words = split_words(text)
    return [words.quote(sentence) for sentence in split_sentences(words)]


def prose(article, written, known=()):
    words, keys = split_words(article), split_words(written).keys
    return write_summary(words, range(len(words)), keys, [0] * len(keys), Vocabulary(known))


@given(st.text() | TRICKY)
def test_words_and_sentences_lose_nothing(text):
    words = split_words(text)
    assert all(words.keys)
    assert "".join(words.gap(i) + words.spelling(i) for i in range(len(words))) == text.rstrip()
    assert [i for sentence in split_sentences(words) for i in sentence] == list(range(len(words)))


def test_raw_and_tokenised_text_give_the_same_keys():
    raw = "“Mr. O'Neil’s well-known U.S. firm can't pay $3,000.50,” he said."
    tokenised = "`` mr. o'neil 's well - known u.s. firm ca n't pay $ 3,000.50 , '' he said ."
    assert split_words(raw).keys == split_words(tokenised).keys
    assert {"mr.", "o'neil", "'s", "u.s.", "can't", "3,000.50"} <= set(split_words(raw).keys)


def test_chinese_is_cut_into_words_unless_it_already_is():
    assert split_words("我喜欢学习。").keys == ["我", "喜欢", "学习", "。"]
    assert split_words("我 喜欢学习 。 你 呢").keys == ["我", "喜欢学习", "。", "你", "呢"]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. J. Lee left the U.S. Army in Jan. 2001.", "It cost $3.50!", "Why?"],
        ["She moved to the U.S.", "He stayed."],
        ['He said "stop.', "Then he left.", '"Fine," she said.'],
        ['"Is it over?" he asked.', '"Yes."', "(It was.)", "Good."],
        ["the vote failed .", "no one came ."],
        ["他说：“走吧。”", "我们就走了！"],
    ],
)
def test_sentences(expected):
    assert sentences(" ".join(expected)) == expected


@pytest.mark.parametrize("width", [40, 72, 100])
@pytest.mark.parametrize("between", ["\n\n", "\n"])
def test_wrapped_lines_give_the_same_sentences(width, between):
    title, *paragraphs = ARTICLE.strip().split("\n\n")
    wrapped = between.join(textwrap.fill(p, width, break_on_hyphens=False) for p in paragraphs)
    assert sentences(f"{title}\n\n{wrapped}") == sentences(ARTICLE)


def test_a_headline_is_its_own_sentence():
    assert sentences(ARTICLE.replace("\n\n", "\n")) == sentences(ARTICLE)
    assert sentences(ARTICLE)[0] == "Harbor town switches on its first tidal power station"


def test_a_summarys_lines_are_its_sentences():
    assert sentence_lines("One. Two\nthree") == ["One. Two", "three"]
    assert sentence_lines("One. Two") == ["One.", "Two"]


def test_a_cut_text_loses_only_its_unfinished_sentence():
    assert whole_sentences(["a", ".", "b"]) == ["a", "."]
    assert whole_sentences(["a", "b"]) == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        "The U.S. didn't pay $3,000.50 to McDonald's, said “José” Müller-Lüdenscheidt (43).",
        "iPhone sales weren’t up 5% in São Paulo — or were they?",
        "记者赵翾昇说，CNN在2024年报道了此事。",
    ],
)
def test_copied_text_comes_out_as_it_went_in(text):
    summary = prose(f"Before this. {text} After.", text)
    assert summary.text == text
    assert [phrase.source for phrase in summary.phrases] == [(13, 13 + len(text))]


@pytest.mark.parametrize(
    ("article", "written", "expected"),
    [
        (
            "Then the NASA probe failed.",
            "the nasa probe failed , nasa says .",
            "The NASA probe failed, NASA says.",
        ),
        ("The dog saw the cat.", "police : the dog saw it .", "Police: the dog saw it."),
        ('"We won. It was fun," she said.', '" we won .', '"We won."'),
        ('"We won. It was fun," she said.', 'it was fun , " she said .', "It was fun, she said."),
        ("Ann (who is 9) won.", "ann ( who is 9 .", "Ann (who is 9)."),
        (
            "Ann won.",
            'ann \'s " big win " cost $ 5 . she left .',
            'Ann\'s "big win" cost $5.\nShe left.',
        ),
        ("小王赢得了比赛。", "冠军 是 小王 。", "冠军是小王。"),
    ],
)
def test_generated_words_join_as_prose(article, written, expected):
    assert prose(article, written).text == expected


def test_a_generated_name_takes_its_usual_spelling():
    assert prose("It rained.", "rain hit paris .", ["Paris"]).text == "Rain hit Paris."


@given(TRICKY, st.data())
def test_phrases_tile_the_summary_and_point_at_their_source(article, data):
    words = split_words(article + " end")
    keys = data.draw(st.lists(st.sampled_from([*words.keys, "new", ".", '"']), max_size=12))
    summary = write_summary(
        words, range(len(words)), keys, [0] * len(keys), Vocabulary(["new", ".", '"'])
    )
    assert "".join("".join(p.text for p in summary.phrases).split()) == "".join(
        summary.text.split()
    )
    for phrase in summary.phrases:
        assert summary.text[slice(*phrase.span)] == phrase.text
        if phrase.source:
            assert words.text[slice(*phrase.source)].lower().split() == phrase.text.lower().split()


def test_the_vocabulary_leaves_out_what_can_be_copied():
    rows = [("So Ann saw Rome", "Ann travelled"), ("So Bo saw Rome", "Bo saw")]
    pairs = [map(split_words, row) for row in rows]
    vocabulary = Vocabulary.count([(set(a.keys), set(b.keys), a) for a, b in pairs], 100)
    assert vocabulary.spellings[4:] == ["Rome", "saw", "so", "travelled"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("i saw a igloo . it was an yurt ,", "I saw an igloo. It was a Yurt."),
        ('" an hour , " i said .', '"An hour," I said.'),
        ('他 说 ： " 好 -- 走 吧 。 " 我 走 了', "他说：“好——走吧。”我走了。"),
    ],
)
def test_an_essay_is_prose_that_ends_at_a_sentences_end(keys, expected):
    topics = {"igloo": "igloo", "yurt": "Yurt", "hour": "hour"}
    assert text_of(list(write_paragraph(keys.split(), topics, Vocabulary(["I"])))) == expected
