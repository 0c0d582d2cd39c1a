"""A beam search for the candidates that together should share the most with a reference.

The network says how likely a reference is to hold each word once, twice and three times, and each
pair of words. A selection is worth its expected matches, over its length plus the reference's: an
estimate of ROUGE. A word counts only as often as a reference would hold it: repeats gain nothing.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from prosefold.summarize.candidates import Candidate
from prosefold.summarize.features import LEVELS, Features
from prosefold.summarize.length import Length
from prosefold.summarize.reading import Reading
from prosefold.support.arrays import Array

PAIR_WEIGHT = 2.0
_PRICE = 0.6  # of a word, as a share of what the densest candidates bring for one
_SAME = 0.5  # the share of one sentence's pairs in another, past which it only repeats that
_PART_WORTH = 6.0  # matches, for each part of a long document that a summary takes in
_NOISE = 0.6  # matches, at a temperature of 1


@dataclass(frozen=True)
class Chances:
    """How likely a reference is to hold things."""

    stems: Array  # [stem, LEVELS]
    pairs: Array  # [pair]


@dataclass(frozen=True)
class Table:
    """The candidates, against the stems, pairs and parts that any of them holds."""

    counts: Array  # [candidate, column]
    worth: Array  # [column, 2 * LEVELS] of one more, by how many the selection has
    words: Array  # [candidate]
    bonus: Array  # [candidate]
    clashes: Array  # [candidate, candidate] they are the same sentence, or nearly
    serves: Array  # [candidate, candidate] the first meets the second's need
    is_free: Array  # [candidate] it needs no other


def table_of(
    reading: Reading, features: Features, chances: Chances, candidates: list[Candidate],
    parts: Array, bonus: Array,
) -> Table:  # fmt: skip
    """`parts` and `bonus` are [sentence]: its part of the document, and what it gains."""
    size = len(candidates)
    sentences = np.array([candidate.sentence for candidate in candidates])
    lines = [[*reading.speaker(c.sentence), *c.kept] for c in candidates]
    places = np.fromiter(chain.from_iterable(lines), np.int64)
    owners = np.arange(size).repeat(list(map(len, lines)))
    counted = reading.counted[places]
    words = np.bincount(owners, counted, size)
    places, owners = places[counted > 0], owners[counted > 0]
    rank = (reading.counted > 0).cumsum()[places]
    paired = np.zeros(len(rank), bool)  # with the word that follows it in the document
    paired[:-1] = (rank[1:] == rank[:-1] + 1) & (owners[1:] == owners[:-1])

    stem_count, pair_count = len(chances.stems), len(chances.pairs)
    things = [features.stems[places], features.pairs[places[paired]] + stem_count]
    things.append(parts[sentences] + stem_count + pair_count)
    held, columns = np.unique(np.concatenate(things), return_inverse=True)
    cells = np.concatenate([owners, owners[paired], np.arange(size)]) * len(held) + columns
    counts = np.bincount(cells, minlength=size * len(held)).reshape(size, -1)
    first_pair, first_part = held.searchsorted([stem_count, stem_count + pair_count]).tolist()
    worth = np.zeros((len(held), 2 * LEVELS), np.float32)
    worth[:first_pair, :LEVELS] = chances.stems[held[:first_pair]]
    worth[first_pair:first_part, 0] = (
        PAIR_WEIGHT * chances.pairs[held[first_pair:first_part] - stem_count]
    )
    worth[first_part:, 0] = _PART_WORTH * (parts[-1] > 0)

    pairs = (counts[:, first_pair:first_part] > 0).astype(np.float32)
    shared = pairs @ pairs.T
    own = shared.diagonal()
    clashes = (shared > _SAME * np.minimum(own, own[:, None])) | (sentences == sentences[:, None])
    serves = np.zeros((size, size), np.float32)
    for index, candidate in enumerate(candidates):
        if candidate.needs:
            number, need = candidate.needs
            serves[:, index] = [c.sentence == number and need in c.serves for c in candidates]
    is_free = np.array([candidate.needs is None for candidate in candidates])
    return Table(counts, worth, words, bonus[sentences], clashes, serves, is_free)


def choose(table: Table, length: Length, beam: int, temperature: float, seed: int) -> list[int]:
    """The numbers of the best selection's candidates; none if no candidate fits."""
    size, width = table.counts.shape
    levels = np.arange(LEVELS)
    reaches = (table.counts[:, None] > levels[:, None]).reshape(size, -1).T.astype(np.float32)
    cells = 2 * LEVELS * np.arange(width) + levels[:, None]  # [level, column] into `worth`
    bonus, words = table.bonus, table.words
    if temperature:
        noise = np.random.default_rng(seed % 2**64).gumbel(size=size)
        bonus = bonus + _NOISE * min(temperature, 1e6) * (noise - np.euler_gamma)
    price = _price(table.worth.take(cells).ravel() @ reaches + bonus, words, length)

    chosen = np.zeros((1, size), bool)  # [path, candidate], like `allowed`
    allowed, counts = ~chosen, np.zeros((1, width), np.int64)
    matches, used = np.zeros(1), np.zeros(1)
    best, best_rank = chosen[0], (False, -np.inf)
    for step in range(1, (length.sentences or size) + 1):
        worth = table.worth.take(cells + counts[:, None]).reshape(len(counts), -1)
        totals, lengths = matches[:, None] + worth @ reaches + bonus, used[:, None] + words
        possible = (
            allowed & (lengths <= length.most) & (table.is_free | (chosen @ table.serves > 0))
        )
        if not possible.any():
            break
        # A selection that is long enough beats any that is not.
        enough = possible & (
            step == length.sentences if length.sentences else lengths >= length.least
        )
        ranks = totals / (lengths + length.usual) if enough.any() else totals
        path, last = divmod(
            int(np.where(enough if enough.any() else possible, ranks, -np.inf).argmax()), size
        )
        if (rank := (bool(enough.any()), ranks[path, last])) > best_rank:
            best, best_rank = chosen[path] | (np.arange(size) == last), rank

        paths, added = _best_distinct(
            np.where(possible, totals - price * lengths, -np.inf), chosen, beam
        )
        chosen = chosen[paths]
        chosen[np.arange(len(added)), added] = True
        allowed = allowed[paths] & ~table.clashes[added]
        counts = np.minimum(counts[paths] + table.counts[added], LEVELS)
        matches, used = totals[paths, added], lengths[paths, added]
    return best.nonzero()[0].tolist()


def _price(matches: Array, words: Array, length: Length) -> float:
    """The matches that a word must bring to earn its place, going by the densest candidates."""
    rates = sorted((matches / np.maximum(words, 1)).tolist())
    if length.sentences:
        return 0.5 * rates[len(rates) // 2]
    return _PRICE * rates[4 * (len(rates) - 1) // 5]


def _best_distinct(scores: Array, chosen: Array, beam: int) -> tuple[list[int], list[int]]:
    """The best [path, candidate] steps, less those that reach one selection in another order."""
    found: dict[frozenset[int], tuple[int, int]] = {}
    held = [row.nonzero()[0].tolist() for row in chosen]
    for cell in (-scores).argsort(None, "stable")[: 3 * beam].tolist():
        path, candidate = divmod(cell, scores.shape[1])
        if len(found) == beam or scores[path, candidate] == -np.inf:
            break
        found.setdefault(frozenset([*held[path], candidate]), (path, candidate))
    return [path for path, _ in found.values()], [candidate for _, candidate in found.values()]
