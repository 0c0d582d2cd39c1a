"""What is counted about a document before the network reads it. Training counts the same."""

from dataclasses import dataclass
from itertools import repeat

import numpy as np

from prosefold.summarize.reading import Reading
from prosefold.support.arrays import Array
from prosefold.text.vocabulary import UNKNOWN, Vocabulary

WORD_FEATURES, SENTENCE_FEATURES = 14, 8
LEVELS = 3  # the network says whether a reference holds a word once, twice and three times
_LEAST_KNOWN = 0.45  # of its words, or else a text is in another language
_LOGS = np.minimum(20 * np.log2(np.arange(1, 1 << 13)), 255).astype(np.uint8)


@dataclass(frozen=True)
class Features:
    """Stems, and pairs of a stem and the next, are numbered from 0 within the document."""

    ids: Array  # [word] in the vocabulary
    stems: Array  # [word]; all punctuation has one number
    pairs: Array  # [word]
    of_words: Array  # [word, WORD_FEATURES] bytes
    of_sentences: Array  # [sentence, SENTENCE_FEATURES] bytes
    lengths: Array  # [sentence] in tokens


def features_of(reading: Reading, vocabulary: Vocabulary) -> Features:
    size, starts, is_word = len(reading.words), reading.starts, reading.counted > 0
    ids = np.fromiter(map(vocabulary.ids.get, reading.words.keys, repeat(UNKNOWN)), np.int64, size)
    spelled = is_word & ((reading.letters > 3) | (not reading.words.text.isascii()))
    if not reading.is_english and (ids[spelled] != UNKNOWN).sum() < _LEAST_KNOWN * spelled.sum():
        ids[is_word] = UNKNOWN
    lengths = np.diff(starts, append=size)
    number = np.arange(len(starts))
    sentence = number.repeat(lengths)

    stems, stem_count, stem_so_far, first = _occurrences(reading.stems * is_word)
    pairs, pair_count, pair_so_far, _ = _occurrences(with_next(stems, stems, is_word, size))
    _, triple_count, _, _ = _occurrences(with_next(stems, pairs, is_word, size))
    place = np.arange(size) - starts[sentence]
    counts = np.stack([
        stem_count - 1, stem_so_far, pair_count - 1, pair_so_far, triple_count - 1,
        sentence[first], place, lengths[sentence] - place, reading.letters,
        stem_count * 4000 // size, reading.capitals, reading.quoted > 0, is_word,
        sentence - sentence[first],
    ], 1)  # fmt: skip
    counts[:, :5] *= is_word[:, None]
    kinds = [block and block.kind for block in reading.blocks]
    of_sentences = np.stack([
        number, number[::-1], lengths, np.full_like(number, size // 8), starts * 100 // size,
        list(map(reading.opens_block, range(len(kinds)))),
        [kind == "heading" for kind in kinds],
        np.full_like(number, reading.is_transcript),
    ], 1)  # fmt: skip
    logs = _LOGS.take(counts, mode="clip"), _LOGS.take(of_sentences, mode="clip")
    return Features(ids, stems, pairs, *logs, lengths)


def with_next(own: Array, others: Array, is_word: Array, base: int) -> Array:
    """A code for each word's `own` number with the next word's of `others`. Punctuation has 0."""
    codes, places = np.zeros(len(own), np.int64), is_word.nonzero()[0]
    codes[places] = (own[places] + 1) * (base + 1)
    codes[places[:-1]] += others[places[1:]] + 1
    return codes


def _occurrences(codes: Array) -> tuple[Array, Array, Array, Array]:
    """For each code: its rank among them, its count, its count before here, and its first place."""
    order = codes.argsort(kind="stable")
    ordered, is_first = codes[order], np.ones(len(codes), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    rank, places = np.empty_like(order), np.empty_like(order)
    rank[order], places[order] = is_first.cumsum() - 1, np.arange(len(codes))
    openings = is_first.nonzero()[0][rank]
    return rank, np.bincount(rank)[rank], places - openings, order[openings]
