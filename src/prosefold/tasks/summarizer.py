"""Articles in, summaries out, whatever makes them."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import overload

import numpy as np

from prosefold.corpus.example import Example
from prosefold.errors import UserError
from prosefold.files import sound
from prosefold.limits import MOST_CHARACTERS, check_options
from prosefold.metrics.copying import ngrams
from prosefold.metrics.rouge import Rouge
from prosefold.recipes.schema import SearchSettings
from prosefold.tasks.model import Model
from prosefold.tasks.summary import Summary
from prosefold.text.words import is_word, split_words


@dataclass(frozen=True)
class Request:
    search: SearchSettings
    words: int | None
    seed: int


class Summarizer(Model):
    task = "summary"
    batch_size = 32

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

    def stream(  # type: ignore[override]
        self,
        texts: Iterable[str],
        /,
        *,
        words: int | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        seed: int = 0,
    ) -> Iterator[Summary]:
        """As `summarize`, but yields the summaries in order as they are made."""
        check_options(words=words)
        request = Request(self._search(beam, temperature), words, seed)
        remaining = iter(texts)
        while chunk := list(map(check_article, islice(remaining, self.batch_size))):
            filled = [text for text in chunk if text.strip()]
            summaries = iter(self._summarize_batch(filled, request) if filled else ())
            yield from (next(summaries) if text.strip() else Summary("") for text in chunk)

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

    @abstractmethod
    def _summarize_batch(self, texts: list[str], request: Request) -> list[Summary]:
        """None of `texts` is blank."""


def check_article(text: object) -> str:
    if not isinstance(text, str):
        raise UserError(f"an article must be a string, not {type(text).__name__}")
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"an article is over {MOST_CHARACTERS:,} characters; split it up")
    return sound(text)
