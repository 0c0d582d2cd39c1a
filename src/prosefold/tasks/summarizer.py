"""Articles in, summaries out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import overload

import numpy as np
import torch

from prosefold.batching.article_codec import ArticleCodec
from prosefold.batching.batch import Batch, Item
from prosefold.corpus.example import Example
from prosefold.errors import UserError
from prosefold.metrics.copying import ngrams
from prosefold.metrics.rouge import Rouge
from prosefold.recipes.schema import LeadSettings
from prosefold.tasks.model import Model, check_words, target_lengths
from prosefold.tasks.quoting import best_sentences, each_sentence_once, is_tiny, lead
from prosefold.tasks.summary import Summary
from prosefold.tasks.summary_decoding import Request, decode_summaries
from prosefold.text.words import is_word, split_words

MOST_CHARACTERS = 5_000_000  # of one article: several long books
_BATCH = 32
_COMMON = 2000  # words
_FOREIGN = (
    "this text is not in the language that the model was trained on, so the summary only quotes"
    " whole sentences; train a model on text like it"
)


class Summarizer(Model):
    least_lengths = (0.3, 0.0, 0.5, 0.65)

    @overload
    def summarize(  # type: ignore[overload-overlap]
        self, text: str, *, words: int | None = None, beam: int | None = None,
        temperature: float | None = None, seed: int = 0,
    ) -> Summary: ...  # fmt: skip

    @overload
    def summarize(
        self, text: Iterable[str], *, words: int | None = None, beam: int | None = None,
        temperature: float | None = None, seed: int = 0,
    ) -> list[Summary]: ...  # fmt: skip

    def summarize(
        self,
        text: str | Iterable[str],
        *,
        words: int | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        seed: int = 0,
    ) -> Summary | list[Summary]:
        """Summarizes an article, or each of several. A blank article gives an empty summary.

        `words` is the most words to write; the model aims a little below it. `beam` overrides
        the model's own width. A `temperature` above 0 samples instead, repeatably by `seed`.
        """
        texts = [text] if isinstance(text, str) else text
        results = self.stream(texts, words=words, beam=beam, temperature=temperature, seed=seed)
        return next(results) if isinstance(text, str) else list(results)

    def stream(
        self,
        texts: Iterable[str],
        *,
        words: int | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        seed: int = 0,
    ) -> Iterator[Summary]:
        """As `summarize`, but yields the summaries in order as they are made."""
        check_words(words)
        request = Request(self._search(beam, temperature), words, seed)
        remaining = iter(texts)
        while chunk := list(islice(remaining, _BATCH)):
            yield from self._summarize_batch(chunk, request)

    def _summarize_batch(self, texts: list[str], request: Request) -> list[Summary]:
        results: dict[int, Summary] = {}
        items: dict[int, Item] = {}
        for index, text in enumerate(texts):
            prepared = self._quote_or_encode(text, request.words)
            if isinstance(prepared, Summary):
                results[index] = prepared
            else:
                items[index] = prepared
        if items and self.generator is not None:
            batch = Batch.of(list(items.values()), self.generator.device)
            with torch.inference_mode():
                results |= zip(items, decode_summaries(self.generator, batch, request), strict=True)
        return [results[index] for index in range(len(texts))]

    def _quote_or_encode(self, text: str, words: int | None) -> Summary | Item:
        """Settles the articles that the generator should not see, and encodes the others."""
        if not isinstance(text, str):
            raise UserError(f"an article must be a string, not {type(text).__name__}")
        if len(text) > MOST_CHARACTERS:
            raise UserError(f"an article is over {MOST_CHARACTERS:,} characters; split it up")
        if not text.strip():
            return Summary("")
        if isinstance(settings := self.config.recipe.model, LeadSettings):
            return lead(text, settings.sentences, words)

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

    def fit_to(self, examples: Sequence[Example]) -> None:
        sources = [split_words(example.source).keys for example in examples[:500]]
        targets = target_lengths(examples)
        shortest = min(np.quantile(list(map(len, sources)), 0.05), np.median(targets)) // 2
        if self.config.common_share and np.mean(list(map(self._is_foreign, sources))) > 0.5:
            raise UserError("the model does not know this data's language; train without --from")
        common = np.median([self._common_share(keys) for keys in sources])
        self.config = self.config.changed(shortest_source=int(shortest), common_share=float(common))
        self._fit_lengths(targets)

    def validate(self, examples: Sequence[Example]) -> dict[str, float]:
        outputs = [str(summary) for summary in self.stream(e.source for e in examples)]
        references = [example.target for example in examples]
        rouge = Rouge.suited_to(references)
        means = rouge.score(outputs, references).mean(0)
        words = [list(filter(is_word, split_words(output).keys)) for output in outputs]
        triples = [ngrams(keys, 3) for keys in words]
        repeated = sum(len(t) - len(set(t)) for t in triples) / max(sum(map(len, triples)), 1)
        return {
            **dict(zip(rouge.names, means.tolist(), strict=True)),
            "words": float(np.mean([len(keys) for keys in words])),
            "repeats": 100 * repeated,
            "distinct": 100 * len(set(outputs)) / len(outputs),
            "score": float(means.mean()),
        }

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
        assert self.generator is not None and isinstance(self.generator.codec, ArticleCodec)
        return self.generator.codec
