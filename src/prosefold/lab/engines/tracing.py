"""Finished prose from a pretrained model, to results that say where its words came from."""

from collections.abc import Sequence
from itertools import groupby

import regex

from prosefold.summarize.summary import Phrase, Summary, with_splices
from prosefold.text.fragments import FragmentFinder
from prosefold.text.sentences import STOPS, sentence_lines
from prosefold.text.words import has_chinese, is_word, split_words
from prosefold.write.essay import Essay, Word

_SPACE_BEFORE_MARK = regex.compile(r" (?=[.,;!?](?: |$))")


def tidy(text: str, words: int | None, complete: bool) -> list[str]:
    """Its sentences, at most `words` words in all, and without a last one that was cut off."""
    sentences = sentence_lines(_SPACE_BEFORE_MARK.sub("", " ".join(text.split())))
    if not complete and len(sentences) > 1 and STOPS.isdisjoint(sentences[-1][-2:]):
        sentences.pop()
    kept: list[str] = []
    for sentence in sentences if words else ():
        own = split_words(sentence)
        counted = [index for index, key in enumerate(own.keys) if is_word(key)]
        assert words is not None
        if len(counted) > words:
            return kept or [own.quote(range(counted[words - 1] + 1))]
        kept.append(sentence)
        words -= len(counted)
    return sentences


def traced_summary(article: str, sentences: Sequence[str], notes: Sequence[str]) -> Summary:
    """A run of two or more words that the article has counts as copied from there."""
    source, phrases, start = split_words(article), [], 0
    finder = FragmentFinder(source.keys)
    for sentence in sentences:
        own = split_words(sentence)
        by_origin = groupby(finder.cover(own.keys), lambda f: f if f.length > 1 else None)
        for copied, group in by_origin:
            run = list(group)
            first, last = own.span(run[0].start, run[-1].start + run[-1].length)
            place = None
            if copied and copied.source is not None:
                place = source.span(copied.source, copied.source + copied.length)
            phrases.append(Phrase(sentence[first:last], (start + first, start + last), place))
        start += len(sentence) + 1
    return with_splices(Summary("\n".join(sentences), tuple(phrases), tuple(notes)), source)


def traced_essay(topics: Sequence[str], sentences: Sequence[str]) -> Essay:
    """Each word belongs to the next topic that the essay uses, or after the last, to that one."""
    text = ("" if has_chinese("".join(sentences)) else " ").join(sentences)
    ends = sorted((found.end(), topic) for topic in topics if (found := find_topic(topic, text)))
    own, words = split_words(text), []
    for index in filter(lambda index: is_word(own.keys[index]), range(len(own))):
        span = own.span(index, index + 1)
        last = ends[-1][1] if ends else topics[0]
        topic = next((topic for end, topic in ends if end > span[0]), last)
        words.append(Word(own.spelling(index), span, topic, None))
    notes = ["some topics were left out"] if len(ends) < len(topics) else []
    return Essay(text, tuple(topics), tuple(words), (), tuple(notes))


def find_topic(topic: str, text: str) -> regex.Match[str] | None:
    edges = ("", "") if has_chinese(topic) else (r"(?<!\w)", r"(?!\w)")
    return regex.search(regex.escape(topic).join(edges), text, regex.IGNORECASE)
