"""The `summarizer` while it trains. Once saved, it runs without torch: `summarize/selector.py`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from prosefold.corpus.example import Example
from prosefold.documents.document import Document
from prosefold.documents.plain import read_plain
from prosefold.lab.engines.storage import stored_weights
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.layers.export import exported
from prosefold.lab.systems.word_scorer import WordScorer
from prosefold.metrics.copying import ngrams
from prosefold.runtime.onnx_network import NETWORK_FILE
from prosefold.summarize.features import SENTENCE_FEATURES, WORD_FEATURES
from prosefold.summarize.reading import Reading
from prosefold.summarize.selector import select
from prosefold.summarize.summarizer import Request
from prosefold.summarize.summary import Summary
from prosefold.support.arrays import Array
from prosefold.support.files import write_whole

_MEASURED_EXAMPLES = 1000
_SHORTEST_REFERENCE = 0.6  # of a sentence, which is the least that choosing can give
_LEAST_SHARED_PAIRS = 0.1


class TrainableSelector(Trainable[WordScorer]):
    batch_size = 32
    counts_sentences, suits_workers = True, False
    clear_gain = 1.0  # a summary should open with the main event, even at a small cost in ROUGE

    @torch.inference_mode()
    def summarize(self, documents: list[Document], request: Request) -> list[Summary]:
        scorer = self.generator

        def network(**arrays: Array) -> Array:
            inputs = {name: torch.from_numpy(a).to(scorer.device) for name, a in arrays.items()}
            with torch.autocast(scorer.device.type, enabled=False):
                return scorer(**inputs).numpy(force=True)

        vocabulary = scorer.codec.vocabulary
        return [
            select(document, vocabulary, network, self.config, request) for document in documents
        ]

    def save(self, folder: Path) -> None:
        with torch.random.fork_rng([]):
            copy = WordScorer(self.generator.settings, self.generator.codec).eval()
        copy.load_state_dict(stored_weights(self.config, self.generator))
        example = {
            "ids": torch.zeros(9, dtype=torch.int64),
            "of_words": torch.zeros(9, WORD_FEATURES, dtype=torch.uint8),
            "of_sentences": torch.zeros(3, SENTENCE_FEATURES, dtype=torch.uint8),
            "sentences": torch.arange(9) // 3,
            "stems": torch.arange(9) % 5,
        }
        half = self.config.recipe.storage == "float16"
        write_whole(folder / NETWORK_FILE, exported(copy, example, half))
        super().save(folder)

    def fit_to(self, examples: Sequence[Example], say: Callable[[str], None]) -> None:
        measures = [_measure(example) for example in examples[:_MEASURED_EXAMPLES]]
        source, sentence, summary, shared = np.median(measures, 0).tolist()
        self.config = self.config.changed(
            source_words=max(source, 1), summary_words=max(summary, 1)
        )
        cause = None
        if summary < _SHORTEST_REFERENCE * sentence:
            cause = f"have {summary:.0f} words, and the documents' sentences {sentence:.0f}"
        elif shared < _LEAST_SHARED_PAIRS:
            cause = f"share only {shared:.0%} of their pairs of words with the documents"
        if cause:
            say(
                f"these references {cause}, so choosing sentences cannot reach them;"
                " the recipe rewriter writes word by word, and suits them better"
            )


def _measure(example: Example) -> tuple[float, float, float, float]:
    """The words of the document, its mean sentence and the reference; and the pairs shared."""
    source, target = (Reading.of(read_plain(text)) for text in (example.source, example.target))
    own, wanted = (ngrams(r.stems[r.counted > 0].tolist(), 2) for r in (source, target))
    shared = len(set(wanted).intersection(own)) / max(len(set(wanted)), 1)
    words = source.counted.sum()
    return words, words / max(len(source.sentences), 1), target.counted.sum(), shared
