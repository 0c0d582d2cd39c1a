"""Summaries of whole sentences: for articles that a generator would only spoil."""

from collections.abc import Iterable, Sequence

from prosefold.lab.codecs.article import LONG, Article
from prosefold.lab.codecs.ranker import SentenceRanker
from prosefold.metrics.copying import ngrams
from prosefold.summarize.summary import Phrase, Summary
from prosefold.text.sentences import split_sentences
from prosefold.text.words import Words, is_word


def best_sentences(
    article: Article, ranker: SentenceRanker, room: int, words: int | None, note: str
) -> Summary:
    starts, lengths = article.starts.tolist(), article.lengths.tolist()
    best = [range(starts[n], starts[n] + lengths[n]) for n in ranker.best(article, room)]
    return _quote(article.words, _within(article.words, best, words), [note])


def is_tiny(article: Words, tokens: int) -> bool:
    """Whether it has no words, or fewer than `tokens` that do not repeat what came before."""
    if not any(map(is_word, article.keys)):
        return True
    return len(article) <= LONG and len(set(ngrams(["", "", *article.keys], 3))) < tokens


def each_sentence_once(article: Words, words: int | None) -> Summary | None:
    """None if they do not all fit `words`."""
    firsts = {tuple(article.keys[s.start : s.stop]): s for s in split_sentences(article)[::-1]}
    kept = sorted(firsts.values(), key=lambda sentence: sentence.start)
    return _quote(article, kept) if _within(article, kept, words) == kept else None


def _within(article: Words, sentences: list[range], words: int | None) -> list[range]:
    """The first of `sentences` that fit `words`, or else the very first, cut short."""
    if words is None:
        return sentences
    kept: list[range] = []
    for sentence in sentences:
        counted = [index for index in sentence if is_word(article.keys[index])]
        if len(counted) > words:
            return kept or [range(sentence.start, counted[words - 1] + 1)]
        kept.append(sentence)
        words -= len(counted)
    return kept


def _quote(article: Words, sentences: Iterable[range], notes: Sequence[str] = ()) -> Summary:
    """Whole sentences as the article has them, but for line breaks and runs of spaces."""
    phrases, start = [], 0
    for sentence in sentences:
        text, source = article.quote(sentence), article.span(sentence.start, sentence.stop)
        phrases.append(Phrase(text, (start, start + len(text)), source))
        start += len(text) + 1
    return Summary("\n".join(phrase.text for phrase in phrases), tuple(phrases), tuple(notes))
