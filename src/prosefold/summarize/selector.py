"""The engine of `summarizer`: it scores every word of a document, and then chooses sentences."""

from collections.abc import Callable
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from prosefold.documents.document import Document
from prosefold.runtime.folder import WEIGHTS_FILE, Config, save_config
from prosefold.runtime.folder import reading as reading_folder
from prosefold.runtime.onnx_network import NETWORK_FILE, OnnxNetwork
from prosefold.summarize.candidates import Candidate, candidates_of, quotable
from prosefold.summarize.choosing import PAIR_WEIGHT, Chances, choose, table_of
from prosefold.summarize.features import LEVELS, Features, features_of
from prosefold.summarize.lead import lead
from prosefold.summarize.length import Length, length_for, part_count
from prosefold.summarize.quoting import quote
from prosefold.summarize.reading import Reading
from prosefold.summarize.standing import Standing
from prosefold.summarize.summarizer import Request
from prosefold.summarize.summary import Summary
from prosefold.summarize.together import Joined
from prosefold.support.arrays import Array
from prosefold.support.files import write_whole
from prosefold.text.vocabulary import UNKNOWN, VOCABULARY_FILE, Vocabulary

# From a document's arrays to each word's rates [word, LEVELS + 1] of being in a reference.
Network = Callable[..., Array]

WINDOW = 16_000  # tokens that the network takes at once, which bounds its memory
POOL = 10  # sentences considered for a summary of a news story
_COMMON_WORDS = 500
_MOST_POOL = 150
_ROUNDS = 4  # of further sentences, where too few of the likeliest can stand alone


class Selector:
    batch_size = 32
    counts_sentences = suits_workers = True

    def __init__(self, folder: Path, config: Config) -> None:
        self.config, self.search = config, config.search
        with reading_folder(folder):
            self.vocabulary, self.network = Vocabulary.load(folder), OnnxNetwork(folder)
        self.folder = folder.resolve()

    @property
    def weights(self) -> int:
        from safetensors.numpy import load_file

        return sum(weight.size for weight in load_file(self.folder / WEIGHTS_FILE).values())

    def save(self, folder: Path) -> None:
        for name in (VOCABULARY_FILE, WEIGHTS_FILE, NETWORK_FILE):
            write_whole(folder / name, (self.folder / name).read_bytes())
        save_config(folder, self.config)

    def summarize(self, documents: list[Document], request: Request) -> list[Summary]:
        return [select(d, self.vocabulary, self.network, self.config, request) for d in documents]


def select(
    document: Document, vocabulary: Vocabulary, network: Network, config: Config, request: Request
) -> Summary:
    reading = Reading.of(document)
    if not reading.counted.any():
        return lead(reading)
    features = features_of(reading, vocabulary)
    if isinstance(document, Joined):
        rates = _rates_apart(document, reading, vocabulary, network)
    else:
        rates = rates_of(features, network)
    chances = chances_of(features, rates)
    if reading.is_transcript:
        chances = _with_subjects(chances, reading, features)
    return summary_of(reading, features, chances, config, request)


def rates_of(features: Features, network: Network) -> Array:
    """[word, LEVELS + 1]"""
    ends = features.lengths.cumsum()
    windows = -(-int(ends[-1]) // WINDOW)
    stops = ends.searchsorted([ends[-1] * n // windows for n in range(1, windows + 1)]) + 1
    rates = []
    for first, stop in pairwise(sorted({0, *stops.tolist()})):
        lengths = features.lengths[first:stop]
        words = slice(ends[first] - lengths[0], ends[stop - 1])
        stems = features.stems[words]
        rates.append(
            network(
                ids=features.ids[words],
                of_words=features.of_words[words],
                of_sentences=features.of_sentences[first:stop],
                sentences=np.arange(stop - first).repeat(lengths),
                stems=stems if windows == 1 else np.unique(stems, return_inverse=True)[1],
            )
        )
    return np.concatenate(rates) / windows


def _rates_apart(
    joined: Joined, reading: Reading, vocabulary: Vocabulary, network: Network
) -> Array:
    """The network reads each member alone, so that the last has an opening as the first has."""
    rates, ends = [], []
    for offset, member in zip(joined.offsets, joined.members, strict=True):
        if (own := Reading.of(member)).counted.any():
            rates.append(rates_of(features_of(own, vocabulary), network))
            ends.append(offset + own.words.ends)
    places = np.concatenate(ends).searchsorted(reading.words.ends)
    return np.concatenate(rates).take(places, 0, mode="clip") / len(rates) ** 0.5


def chances_of(features: Features, rates: Array) -> Chances:
    """Each time that a word stands in the document is one more chance for it to be taken up."""
    rate = rates.T
    stems = np.stack([np.bincount(features.stems, rate[level]) for level in range(LEVELS)], 1)
    return Chances(-np.expm1(-stems), -np.expm1(-np.bincount(features.pairs, rate[LEVELS])))


def _with_subjects(chances: Chances, reading: Reading, features: Features) -> Chances:
    """Minutes share few words with a meeting, so its rarer words count once they come again."""
    is_rare = (features.ids > _COMMON_WORDS) | (features.ids == UNKNOWN)
    uses = np.bincount(features.stems, is_rare & (reading.letters > 3))
    stems = chances.stems.copy()
    stems[:, 0] = np.maximum(stems[:, 0], -0.7 * np.expm1(-np.maximum(uses - 1, 0) / 6))
    return Chances(stems, chances.pairs)


def summary_of(
    reading: Reading, features: Features, chances: Chances, config: Config, request: Request
) -> Summary:
    total = int(reading.counted.sum())
    offsets = reading.document.offsets if isinstance(reading.document, Joined) else [0]
    length = length_for(config, total, request.words, request.sentences, len(offsets))
    if len(offsets) > 1:
        parts = np.searchsorted(offsets, reading.words.ends[reading.starts]) - 1
    else:
        parts = reading.starts * part_count(total, length) // len(reading.words)
    standing, search = Standing(reading), request.search
    density = _density(reading, features, chances, length.usual / total)
    bonus = np.zeros(len(density))
    for first in reading.words.ends[reading.starts[reading.prose]].searchsorted(offsets, "right"):
        for opening, _ in islice(quotable(reading, standing, reading.prose[first : first + 3]), 1):
            bonus[opening] = search.opening_bonus * (not reading.is_transcript)
    density += bonus / (features.lengths + 6)

    candidates = _pool(reading, standing, density, parts, length)
    if not any(candidate.needs is None for candidate in candidates):
        return lead(reading, request.sentences or (None if request.words else 1), request.words)
    table = table_of(reading, features, chances, candidates, parts, bonus)
    numbers = choose(table, length, search.beam, search.temperature, request.seed)
    if not numbers:  # nothing fits: the shortest or, if no length was asked for, the likeliest
        costs = table.words if request.words else -density[[c.sentence for c in candidates]]
        numbers = [int(np.where(table.is_free, costs, np.inf).argmin())]
    spare = length.most - table.words[numbers].sum()
    return quote(reading, _lines([candidates[n] for n in numbers], spare), request.words)


def _density(reading: Reading, features: Features, chances: Chances, share: float) -> Array:
    """[sentence] its expected matches for each token, where a summary is that `share` of the text.

    A word that is everywhere, as "the" or a speaker's name, will be in the summary anyway.
    """
    stems, pairs = (
        chance * np.exp(-0.5 * share * np.bincount(numbers))
        for chance, numbers in (
            (chances.stems[:, 0], features.stems),
            (chances.pairs, features.pairs),
        )
    )
    worth = (stems[features.stems] + 2 * PAIR_WEIGHT * pairs[features.pairs]) * (
        reading.counted > 0
    )
    return np.add.reduceat(worth, reading.starts) / (features.lengths + 6)


def _pool(
    reading: Reading, standing: Standing, density: Array, parts: Array, length: Length
) -> list[Candidate]:
    """The likeliest sentences, with the best of each part among them."""
    wanted = length.sentences or length.usual / 18
    size = min(_MOST_POOL + int(wanted), max(POOL, int(3 * wanted)))
    prose = np.array(reading.prose)
    order = prose[(-density[prose]).argsort(kind="stable")]
    if parts[-1]:
        leaders = np.concatenate([order[parts[order] == part][:3] for part in range(parts[-1] + 1)])
        leaders = order[np.isin(order, leaders)][:_MOST_POOL]
        order = np.concatenate([leaders, order[~np.isin(order, leaders)]])
        size += len(leaders) // 2
    sentences = quotable(reading, standing, order.tolist())
    candidates: list[Candidate] = []
    for _ in range(_ROUNDS):
        candidates += candidates_of(reading, standing, list(islice(sentences, size)))
        free = {
            c.sentence for c in candidates if c.needs is None and len(c.kept) <= length.most + 3
        }
        if len(free) >= 1.4 * wanted:
            break
    return candidates


def _lines(chosen: list[Candidate], spare: float) -> list[tuple[int, list[int]]]:
    """In the document's order. A sentence that follows its own neighbour gets its "But" back."""
    numbers, lines = {candidate.sentence for candidate in chosen}, []
    for candidate in sorted(chosen, key=lambda candidate: candidate.sentence):
        kept, tied = candidate.kept, candidate.tied
        if tied and candidate.sentence - 1 in numbers and len(tied) - len(kept) <= spare:
            kept, spare = tied, spare - (len(tied) - len(kept))
        lines.append((candidate.sentence, kept))
    return lines
