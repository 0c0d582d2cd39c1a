"""Finished prose from a pretrained model, to results that say where its words came from."""

from collections.abc import Sequence
from itertools import groupby

import regex

from prosefold.summarize.summary import Phrase, Summary, with_splices
from prosefold.text.fragments import FragmentFinder
from prosefold.text.sentences import STOPS, sentence_lines
from prosefold.text.words import is_word, split_words
from prosefold.write.essay import Essay
from prosefold.write.ties import mentions_of, pattern_of, words_of

_SPACE_BEFORE_MARK = regex.compile(r" (?=[.,;!?](?: |$))")
_BETWEEN_SCRIPTS = regex.compile(r"(?<=[a-z.,!?])(?=\p{Han})|(?<=\p{Han})(?=[a-z])")
_CHINESE_END = regex.compile(r"[。！？][”’」』）]*$")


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
    text = ""
    for sentence in sentences:
        text += sentence if not text or _CHINESE_END.search(text[-3:]) else f" {sentence}"
    if not _CHINESE_END.search(text[-3:]):  # a Chinese topic is a word like any other here
        text = _BETWEEN_SCRIPTS.sub(" ", text)
    mentions = mentions_of(topics, text)
    notes = () if all(tie.spans for tie in mentions) else ("some topics were left out",)
    return Essay(text, tuple(topics), words_of(text, mentions), notes=notes, mentions=mentions)


def find_topic(topic: str, text: str) -> regex.Match[str] | None:
    return pattern_of(topic).search(text)
