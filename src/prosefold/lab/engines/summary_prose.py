"""The words that a model wrote, back to prose in the article's own spelling."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from prosefold.summarize.summary import Phrase, Summary, with_splices
from prosefold.text.fragments import Fragment, FragmentFinder
from prosefold.text.prose import Piece, join_sentence, text_of
from prosefold.text.sentences import STOPS, split_at_stops
from prosefold.text.vocabulary import Vocabulary
from prosefold.text.words import Words, is_word


def write_summary(
    article: Words,
    window: Sequence[int],
    keys: Sequence[str],
    focus: Sequence[int],
    vocabulary: Vocabulary,
    notes: Sequence[str] = (),
    article_order: bool = True,
) -> Summary:
    """The model read the words in `window`, and wrote each key attending most to its `focus`."""
    finder = FragmentFinder(article.keys, window)
    sentences: list[tuple[int, list[Piece]]] = []
    place = 0  # in the article, of a sentence's longest copied run; without one, the last's
    for sentence in split_at_stops(keys):
        words, near = keys[sentence.start : sentence.stop], focus[sentence.start : sentence.stop]
        pieces: list[Piece] = []
        longest = 2
        for fragment in finder.cover(words, near):
            if _is_copied(fragment, words, near, vocabulary):
                pieces += _copy(article, finder, fragment, opening=not pieces)
            else:
                pieces.append(Piece(_spell(words[fragment.start], article, finder, vocabulary)))
            if fragment.length > longest:
                longest, place = fragment.length, fragment.source or 0
        if any(is_word(piece.text) for piece in pieces):
            sentences.append((place, join_sentence(pieces)))
    if article_order:  # so that each finds its context before it
        sentences.sort(key=itemgetter(0))
    return _assemble(article, [pieces for _, pieces in sentences], notes)


def _assemble(article: Words, sentences: list[list[Piece]], notes: Sequence[str]) -> Summary:
    lines, phrases, start = [], [], 0
    for pieces in sentences:
        lines.append(text_of(pieces))
        for run in _runs(pieces):
            text = text_of(run).lstrip()
            start += len(run[0].gap or "")
            first = run[0].number
            source = None if first is None else article.span(first, first + len(run))
            phrases.append(Phrase(text, (start, start + len(text)), source))
            start += len(text)
        start += 1
    return with_splices(Summary("\n".join(lines), tuple(phrases), tuple(notes)), article)


def _is_copied(
    fragment: Fragment, words: Sequence[str], near: Sequence[int], vocabulary: Vocabulary
) -> bool:
    """A lone word counts only if the model looked at it, or could not have known it otherwise."""
    if fragment.source is None:
        return False
    looked = fragment.source == near[fragment.start]
    return fragment.length > 1 or looked or words[fragment.start] not in vocabulary.ids


def _copy(article: Words, finder: FragmentFinder, fragment: Fragment, opening: bool) -> list[Piece]:
    first = fragment.source
    assert first is not None
    spelling = article.spelling(first)
    if not opening and _is_capital_by_position(article, first):
        others = (article.spelling(index) for index in finder.places[article.keys[first]])
        spelling = next((other for other in others if other.islower()), spelling)
    rest = [
        Piece(article.spelling(index), " " if article.gap(index) else "", index)
        for index in range(first + 1, first + fragment.length)
    ]
    return [Piece(" ".join(spelling.split()), None, first), *rest]


def _spell(key: str, article: Words, finder: FragmentFinder, vocabulary: Vocabulary) -> str:
    """A generated word: as the article has it inside a sentence, else as it is usually written."""
    if is_word(key):
        for index in finder.places.get(key, []):
            if not _is_capital_by_position(article, index):
                return article.spelling(index)
    return vocabulary.spelling(key)


def _is_capital_by_position(article: Words, index: int) -> bool:
    before = article.keys[index - 1] if index else "."
    opens = before in STOPS or before in ('"', "--", ")", ":") or "\n" in article.gap(index)
    return opens and article.spelling(index)[1:] == article.keys[index][1:]


def _runs(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Groups pieces that follow each other in the article too, and those with no source."""

    def offset(numbered: tuple[int, Piece]) -> int | None:
        index, piece = numbered
        return None if piece.number is None else piece.number - index

    return [[piece for _, piece in run] for _, run in groupby(enumerate(pieces), offset)]
