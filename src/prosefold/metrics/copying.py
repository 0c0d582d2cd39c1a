"""How a summary stands to its article: how much it copies, and two signs of false statements."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from prosefold.text.fragments import FragmentFinder
from prosefold.text.sentences import sentence_lines, split_sentences
from prosefold.text.words import Words, is_word, split_words

_PHRASE = 3  # tokens in a row that count as copied; fewer can match by chance

Tally = dict[str, tuple[int, int]]  # for each figure: how many, out of how many


class SpliceFinder(FragmentFinder):
    def __init__(self, article: Sequence[str], sentence_starts: Sequence[int]) -> None:
        super().__init__(article)
        self.starts = sentence_starts
        bounds = pairwise([*sentence_starts, len(article)])
        self.sentences = [_searchable(article[first:stop]) for first, stop in bounds]

    def is_spliced(self, sentence: Sequence[str]) -> bool:
        """Whether it copies phrases that no single sentence of the article holds together."""
        phrases = [f for f in self.cover(sentence) if f.length >= _PHRASE]
        if len(phrases) < 2:
            return False
        texts = [_searchable(sentence[f.start : f.start + f.length]) for f in phrases]
        homes = {bisect_right(self.starts, f.source or 0) - 1 for f in phrases}
        return not any(all(text in self.sentences[home] for text in texts) for home in homes)


class ArticleIndex:
    def __init__(self, article: Words) -> None:
        self.article, self.sentences = article, split_sentences(article)
        self.finder = SpliceFinder(article.keys, [sentence.start for sentence in self.sentences])
        words = list(filter(is_word, article.keys))
        self.ngrams = {n: set(ngrams(words, n)) for n in (1, 2, 3)}

    def lead(self, sentences: int) -> str:
        return "\n".join(self.article.quote(sentence) for sentence in self.sentences[:sentences])

    def tally(self, summary: str) -> Tally:
        finder, sentences = self.finder, [split_words(line) for line in sentence_lines(summary)]
        words = [key for sentence in sentences for key in sentence.keys if is_word(key)]
        copied = [
            key
            for sentence in sentences
            for fragment in finder.cover(sentence.keys)
            if fragment.length >= _PHRASE
            for key in sentence.keys[fragment.start : fragment.start + fragment.length]
        ]
        counts = {"words": (len(words), 1), "copy_rate": (sum(map(is_word, copied)), len(words))}
        for n, known in self.ngrams.items():
            grams = ngrams(words, n)
            counts[f"new_{n}grams"] = sum(gram not in known for gram in grams), len(grams)
        facts = (key for sentence in sentences for key in _names_and_numbers(sentence))
        return counts | {
            "unsupported": (any(key not in finder.places for key in facts), 1),
            "spliced": (sum(finder.is_spliced(s.keys) for s in sentences), len(sentences)),
        }


def ngrams(words: Sequence[str], n: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(n)), strict=False))


def _names_and_numbers(sentence: Words) -> list[str]:
    """Words with a digit, and words with a capital that do not open the sentence."""
    words = [index for index, key in enumerate(sentence.keys) if is_word(key)]
    return [
        sentence.keys[index]
        for index in words
        if any(map(str.isdigit, sentence.keys[index]))
        or (index != words[0] and sentence.spelling(index)[0].isupper())
    ]


def _searchable(keys: Sequence[str]) -> str:
    return f" {' '.join(keys)} "
