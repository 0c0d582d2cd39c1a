"""Topics in, essays out, whatever writes them."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import numpy as np

from prosefold.corpus.example import Example
from prosefold.corpus.topics import checked_topics, parse_topics, tidy_topics, topics_of
from prosefold.recipes.schema import SearchSettings
from prosefold.runtime.model import Engine, Model
from prosefold.support.errors import UserError
from prosefold.support.limits import check_options
from prosefold.write.essay import Essay

Topics = str | Sequence[str]


@dataclass(frozen=True)
class Brief:
    """One essay to write. If its example has the essay, the teacher's latents are used."""

    topics: list[str]
    example: Example
    seed: int


class EssayEngine(Engine, Protocol):
    most_paths: int  # that one batch has under way

    @property
    def knows_sentiments(self) -> bool: ...

    def write(
        self, briefs: list[Brief], settings: SearchSettings, words: int | None
    ) -> list[Essay]:
        """Each of `briefs` has topics."""


class Writer(Model[EssayEngine]):
    task = "essay"

    def write(
        self,
        topics: Topics | Sequence[Sequence[str]],
        *,
        samples: int | None = None,
        seed: int = 0,
        words: int | None = None,
        temperature: float | None = None,
        beam: int | None = None,
        sentiment: str | None = None,
    ) -> Any:
        """An `Essay` on some topics: a list of them, or a string such as "dog, beach".

        A list of lists gives a list of essays. With `samples`, each essay becomes a list of that
        many. `words` is the most words to write. One `seed` always gives the same text.
        `sentiment` is a label that the model was trained with, or one for each sentence.
        """
        count = 1 if samples is None else samples
        check_options(samples=count)
        single = isinstance(topics, str) or all(isinstance(topic, str) for topic in topics)
        sources = [as_source(each) for each in ([topics] if single else topics)]
        if single and not sources[0]:
            raise UserError("give at least one topic")
        repeated = (source for source in sources for _ in range(count))
        essays = self.stream(
            repeated,
            seed=seed,
            words=words,
            temperature=temperature,
            beam=beam,
            sentiment=sentiment,
        )
        results = [
            next(essays) if samples is None else list(islice(essays, count)) for _ in sources
        ]
        return results[0] if single else results

    def stream(self, sources: Iterable[str], /, **options: Any) -> Iterator[Essay]:
        """Yields an essay for each of `sources`, which have one topic a line, or none."""
        return self.stream_share(sources, slice(0, None, 1), **options)

    def stream_share(
        self,
        texts: Iterable[str],
        share: slice,
        /,
        *,
        seed: int = 0,
        sentiment: str | None = None,
        **options: Any,
    ) -> Iterator[Essay]:
        examples = (Example("", source, label=sentiment or "") for source in texts)
        return self.follow(
            islice(briefs_for(examples, seed), share.start, None, share.step), **options
        )

    def follow(
        self,
        briefs: Iterable[Brief],
        *,
        words: int | None = None,
        temperature: float | None = None,
        beam: int | None = None,
    ) -> Iterator[Essay]:
        """Yields each brief's essay, which its neighbours do not change."""
        check_options(words=words)
        settings, remaining = self._search(beam, temperature), iter(briefs)
        paths = settings.candidates if settings.temperature else settings.beam
        while chunk := list(islice(remaining, max(1, min(64, self.engine.most_paths // paths)))):
            filled = [brief for brief in chunk if brief.topics]
            if any(brief.example.label for brief in filled) and not self.engine.knows_sentiments:
                raise UserError(
                    "this model knows no sentiments; train sctkg on a corpus that has labels"
                )
            essays = iter(self.engine.write(filled, settings, words) if filled else ())
            yield from (next(essays) if brief.topics else Essay("") for brief in chunk)


def briefs_for(examples: Iterable[Example], seed: int) -> Iterator[Brief]:
    """An essay follows from the seed, its topics and how often they came before."""
    seen: Counter[int] = Counter()
    for example in examples:
        topics = checked_topics(topics_of(example.source))
        name = zlib.crc32("\n".join(topics).lower().encode())
        own = np.random.SeedSequence([seed % 2**64, name, seen[name]]).generate_state(1)
        seen[name] += 1
        yield Brief(topics, example, int(own[0]))


def as_source(topics: object) -> str:
    if isinstance(topics, str):
        return "\n".join(parse_topics(topics))
    if not isinstance(topics, Sequence) or not all(isinstance(topic, str) for topic in topics):
        raise UserError("topics must be a string, a list of strings, or a list of such lists")
    return "\n".join(tidy_topics(topics))
