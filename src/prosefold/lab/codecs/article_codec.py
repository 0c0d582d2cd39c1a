"""Articles and summaries to ids."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import numpy as np
import safetensors.numpy

from prosefold.corpus.example import Example
from prosefold.lab.codecs.article import Article
from prosefold.lab.codecs.codec import WordCodec
from prosefold.lab.codecs.item import Item
from prosefold.lab.codecs.ranker import SentenceRanker
from prosefold.recipes.model_settings import ArticleSettings
from prosefold.support.files import write_whole
from prosefold.text.sentences import CLOSERS, STOPS
from prosefold.text.vocabulary import UNKNOWN, Vocabulary
from prosefold.text.words import Words, has_chinese, split_words

_RANKER_FILE = "ranker.safetensors"
_RANKER_EXAMPLES = 3000
_LONGEST_SENTENCE = 100


class ArticleCodec(WordCodec):
    suits_workers = True

    def __init__(
        self, settings: ArticleSettings, vocabulary: Vocabulary, ranker: SentenceRanker
    ) -> None:
        super().__init__(vocabulary)
        self.settings, self.ranker = settings, ranker
        self.considers_all = settings.window == "best"

    @classmethod
    def fit(
        cls, settings: ArticleSettings, examples: Sequence[Example], graph: None = None
    ) -> ArticleCodec:
        """Counts words on as many shuffled `examples` as the vocabulary has places, or more."""
        counted = examples[: max(settings.vocabulary, 10_000)]
        first = [split_words(example.source) for example in counted[:_RANKER_EXAMPLES]]
        articles = chain(first, (split_words(e.source) for e in counted[_RANKER_EXAMPLES:]))
        pairs = zip(articles, (split_words(_with_stops(e.target)) for e in counted), strict=True)
        rows = ((set(article.keys), set(summary.keys), article) for article, summary in pairs)
        vocabulary = Vocabulary.count(rows, settings.vocabulary)
        ranked = [
            (_read(article, vocabulary, settings), split_words(example.target).keys)
            for article, example in zip(first, counted, strict=False)
        ]
        return cls(settings, vocabulary, SentenceRanker.fit(ranked, len(vocabulary)))

    @classmethod
    def load(cls, settings: ArticleSettings, folder: Path) -> ArticleCodec:
        ranker = SentenceRanker(**safetensors.numpy.load_file(folder / _RANKER_FILE))
        return cls(settings, Vocabulary.load(folder), ranker)

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_whole(folder / _RANKER_FILE, safetensors.numpy.save(asdict(self.ranker)))

    def read(self, words: Words) -> Article:
        return _read(words, self.vocabulary, self.settings)

    def encode(self, example: Example) -> Item:
        """Details, for each word in the window: its `position`, `sentence` and `counts`."""
        words, room = split_words(example.source), self.settings.source_tokens
        article = self.read(words)
        sentences = np.arange(len(article.starts), dtype=np.int32).repeat(article.lengths)
        if len(words) > room and self.settings.window == "best":
            kept = np.flatnonzero(
                np.bincount(self.ranker.best(article, room), None, len(article.starts))[sentences]
            )
        else:
            kept = np.arange(min(len(words), room))
        source, target, extra_words = self._number(
            list(map(words.keys.__getitem__, kept.tolist())),
            split_words(_with_stops(example.target)).keys,
            self.settings.target_tokens,
        )
        if not self.settings.copies:
            source[source >= self.size], target[target >= self.size] = UNKNOWN, UNKNOWN
            extra_words = []
        details = {
            "position": kept.astype(np.int32),
            "sentence": sentences[kept],
            "counts": article.counts[kept],
        }
        return Item(source, target, extra_words, details, None if example.target else words)


def _read(words: Words, vocabulary: Vocabulary, settings: ArticleSettings) -> Article:
    return Article.of(words, vocabulary, min(_LONGEST_SENTENCE, settings.source_tokens))


def _with_stops(summary: str) -> str:
    """Ends each line of a list of highlights with a full stop. A lone line may be a title."""
    lines = [line.strip() for line in summary.split("\n") if line.strip()]
    if len(lines) < 2:
        return summary
    stop = "。" if has_chinese(summary) else " ."
    closers = "".join(CLOSERS) + "”’ "
    return " ".join(line + stop * (line.rstrip(closers)[-1:] not in STOPS) for line in lines)
