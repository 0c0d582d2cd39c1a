"""The summarizers that are trained from nothing, on words."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from prosefold.corpus.example import Example
from prosefold.documents.document import Document
from prosefold.lab.codecs.article_codec import ArticleCodec
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.item import Item
from prosefold.lab.engines.summary_decoding import decode_summaries
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.engines.whole_sentences import best_sentences, each_sentence_once, is_tiny
from prosefold.lab.layers.contract import Generator
from prosefold.summarize.summarizer import Request
from prosefold.summarize.summary import Summary
from prosefold.support.errors import UserError
from prosefold.text.words import split_words

_COMMON = 2000  # words
_FOREIGN = (
    "this text is not in the language that the model was trained on, so the summary only quotes"
    " whole sentences; train a model on text like it"
)


class WordSummarizer(Trainable[Generator]):
    batch_size = 32
    counts_sentences = suits_workers = False
    least_lengths = (0.3, 0.0, 0.5, 0.65)

    def summarize(self, documents: list[Document], request: Request) -> list[Summary]:
        texts = [document.text for document in documents]
        prepared = [self._quote_or_encode(text, request.words) for text in texts]
        decoded: list[Summary] = []
        if items := [item for item in prepared if isinstance(item, Item)]:
            batch = Batch.of(items, self.generator.device)
            with torch.inference_mode():
                decoded = decode_summaries(self.generator, batch, request)
        return [each if isinstance(each, Summary) else decoded.pop(0) for each in prepared]

    def _quote_or_encode(self, text: str, words: int | None) -> Summary | Item:
        """Settles the articles that the generator should not see, and encodes the others."""
        codec = self._codec
        item = codec.encode(Example("", text))
        article = item.document
        assert article is not None
        if self._is_foreign(article.keys):
            room = words or self.config.search.max_tokens
            return best_sentences(codec.read(article), codec.ranker, room, words, _FOREIGN)
        if is_tiny(article, self.config.shortest_source):
            return each_sentence_once(article, words) or item
        return item

    def fit_to(self, examples: Sequence[Example], say: Callable[[str], None]) -> None:
        sources = [split_words(example.source).keys for example in examples[:500]]
        targets = self.target_lengths(examples)
        shortest = min(np.quantile(list(map(len, sources)), 0.05), np.median(targets)) // 2
        if self.config.common_share and np.mean(list(map(self._is_foreign, sources))) > 0.5:
            raise UserError("the model does not know this data's language; train without --from")
        common = np.median([self._common_share(keys) for keys in sources])
        self.config = self.config.changed(shortest_source=int(shortest), common_share=float(common))
        super().fit_to(examples, say)

    def _is_foreign(self, keys: list[str]) -> bool:
        """Any text is full of its language's commonest words, whatever its subject."""
        enough = sum(map(len, keys)) >= 30
        return enough and self._common_share(keys) < 0.3 * self.config.common_share

    def _common_share(self, keys: list[str]) -> float:
        """The share of its words that are among the commonest. Short ones mean little."""
        ids = self._codec.vocabulary.ids
        words = [key for key in keys[:2000] if key[0].isalpha() and len(key.encode()) > 2]
        common = sum(ids.get(key, _COMMON) < _COMMON for key in words)
        return common / len(words) if words else 1.0

    @property
    def _codec(self) -> ArticleCodec:
        assert isinstance(self.generator.codec, ArticleCodec)
        return self.generator.codec
