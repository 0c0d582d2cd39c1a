"""A whole document as the `summarizer`'s features, with what its reference holds of it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from prosefold.corpus.example import Example
from prosefold.documents.plain import read_plain
from prosefold.lab.codecs.codec import WordCodec
from prosefold.lab.codecs.item import Item
from prosefold.recipes.model_settings import SelectorSettings
from prosefold.summarize.features import LEVELS, features_of
from prosefold.summarize.reading import Reading
from prosefold.support.arrays import Array
from prosefold.text.vocabulary import SPECIALS, Vocabulary
from prosefold.text.words import split_words

_COUNTED_EXAMPLES = 10_000
_LEAST_DOCUMENTS = 3  # that must hold a word, or its embedding would only memorise them
_MOST_CHARACTERS = 100_000  # that training reads of one document, which bounds a batch's memory


class DocumentCodec(WordCodec):
    suits_workers = True

    @classmethod
    def fit(
        cls, settings: SelectorSettings, examples: Sequence[Example], graph: None = None
    ) -> DocumentCodec:
        counts: Counter[str] = Counter()
        for example in examples[:_COUNTED_EXAMPLES]:
            counts.update(set(split_words(example.source[:_MOST_CHARACTERS]).keys))
        known = [
            k for k, count in counts.items() if count >= _LEAST_DOCUMENTS and k not in SPECIALS
        ]
        known.sort(key=lambda key: (-counts[key], key))
        return cls(Vocabulary(known[: settings.vocabulary - len(SPECIALS)]))

    @classmethod
    def load(cls, settings: SelectorSettings, folder: Path) -> DocumentCodec:
        return cls(Vocabulary.load(folder))

    def encode(self, example: Example) -> Item:
        """The target is the reference's length in words.

        Details: the features; `is_word` [word]; and `held_stems` [stem] and `held_pairs` [pair],
        which are how often the reference has each.
        """
        reading = Reading.of(read_plain(example.source[:_MOST_CHARACTERS]))
        features, is_word = features_of(reading, self.vocabulary), reading.counted > 0
        reference = Reading.of(read_plain(example.target))
        own, wanted = reading.stems[is_word], reference.stems[reference.counted > 0]
        held_stems = np.zeros(features.stems.max() + 1, np.uint8)
        held_stems[features.stems[is_word]] = _counts_in(wanted, own).clip(max=LEVELS)
        held_pairs = np.zeros(features.pairs.max() + 1, np.uint8)
        held_pairs[features.pairs[is_word][:-1]] = _counts_in(_pairs(wanted), _pairs(own)) > 0
        details = {
            "of_words": features.of_words,
            "of_sentences": features.of_sentences,
            "lengths": features.lengths,
            "stems": features.stems.astype(np.int32),
            "pairs": features.pairs.astype(np.int32),
            "is_word": is_word,
            "held_stems": held_stems,
            "held_pairs": held_pairs,
        }
        return Item(features.ids.astype(np.int32), np.array([len(wanted)]), [], details)


def _pairs(stems: Array) -> Array:
    return stems[:-1] << 31 ^ stems[1:]


def _counts_in(reference: Array, codes: Array) -> Array:
    ordered = np.sort(reference)
    return ordered.searchsorted(codes, "right") - ordered.searchsorted(codes)
