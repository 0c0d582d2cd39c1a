"""Topics in, essays out, whatever writes them."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Protocol, TypedDict, Unpack, overload, runtime_checkable

import numpy as np

from prosefold.corpus.example import Example
from prosefold.corpus.topics import Reading, checked_topics, read_topics, tidy_topics, topics_of
from prosefold.recipes.schema import SearchSettings
from prosefold.runtime.download import Download, PrintedProgress, Report
from prosefold.runtime.model import Engine, Model
from prosefold.support.errors import UserError
from prosefold.support.limits import check_options
from prosefold.write.essay import Essay

Topics = str | Sequence[str]
TopicSets = Sequence[list[str] | tuple[str, ...]]
_UNFOLDED_TOGETHER = 4  # samples: more would slow the one that is being read


class Options(TypedDict, total=False):
    seed: int  # one seed always gives the same text
    words: int | None  # the most to write
    temperature: float | None
    beam: int | None
    sentiment: str | None  # a label that the model was trained with, or one for each sentence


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


@runtime_checkable
class LiveEngine(Protocol):
    """An engine that gives its text as it writes, and fetches its model when it needs it."""

    def check(self, topics: Sequence[str], words: int | None) -> None: ...

    def compose(
        self, briefs: list[Brief], settings: SearchSettings, words: int | None
    ) -> Iterator[tuple[int, str | Essay]]: ...

    def download_needed(self, topics: Sequence[str]) -> Download | None: ...

    def prepare(self, topics: Sequence[str], report: Report) -> None: ...


class Writer(Model[EssayEngine]):
    task = "essay"

    @overload
    def write(
        self, topics: Topics, *, samples: None = None, **options: Unpack[Options]
    ) -> Essay: ...

    @overload
    def write(self, topics: Topics, *, samples: int, **options: Unpack[Options]) -> list[Essay]: ...

    @overload
    def write(
        self, topics: TopicSets, *, samples: None = None, **options: Unpack[Options]
    ) -> list[Essay]: ...

    @overload
    def write(
        self, topics: TopicSets, *, samples: int, **options: Unpack[Options]
    ) -> list[list[Essay]]: ...

    def write(
        self,
        topics: Topics | TopicSets,
        *,
        samples: int | None = None,
        **options: Unpack[Options],
    ) -> Any:
        """An `Essay` on some topics: a list of them, or a string such as "dog, beach".

        A list of lists gives a list of essays. With `samples`, each essay becomes a list of that
        many. `Options` lists the rest: `seed`, `words`, `temperature`, `beam` and `sentiment`.
        """
        count = 1 if samples is None else samples
        check_options(samples=count)
        single = isinstance(topics, str) or all(isinstance(topic, str) for topic in topics)
        readings = [_required(topics)] if single else list(map(_reading, topics))
        repeated = ("\n".join(reading.topics) for reading in readings for _ in range(count))
        essays = self.stream(repeated, **options)
        groups = [[_noted(next(essays), reading) for _ in range(count)] for reading in readings]
        results = [group[0] if samples is None else group for group in groups]
        return results[0] if single else results

    def unfold(
        self, topics: Topics, *, samples: int = 1, **options: Unpack[Options]
    ) -> Generator[str | Essay]:
        """What `write` would give, as it comes: each sample's text in pieces, then its `Essay`.

        A piece is empty while the next words are not yet final. Work is done only while the next
        item is awaited, so to close the generator is to stop it.
        """
        turns = self.unfold_in_turns(topics, samples=samples, **options)
        return (event for turn in turns for event in turn)

    def unfold_in_turns(
        self,
        topics: Topics,
        *,
        samples: int = 1,
        seed: int = 0,
        words: int | None = None,
        temperature: float | None = None,
        beam: int | None = None,
        sentiment: str | None = None,
    ) -> Iterator[Generator[str | Essay]]:
        """As `unfold`, a few samples to a generator. Between two, no memory is held for them."""
        check_options(words=words, samples=samples)
        reading, settings = _required(topics), self._search(beam, temperature)
        example = Example("", "\n".join(reading.topics), label=sentiment or "")
        briefs = list(briefs_for([example] * samples, seed))
        self._check_sentiments(briefs)
        self.check(reading.topics, words)

        def turn(start: int) -> Generator[str | Essay]:
            own = briefs[start : start + _UNFOLDED_TOGETHER]
            for event in self._in_order(own, settings, words):
                yield _noted(event, reading) if isinstance(event, Essay) else event

        return map(turn, range(0, samples, _UNFOLDED_TOGETHER))

    def _in_order(
        self, briefs: list[Brief], settings: SearchSettings, words: int | None
    ) -> Iterator[str | Essay]:
        if not isinstance(self.engine, LiveEngine):
            for essay in self.engine.write(briefs, settings, words):
                yield from (essay.text, essay)
            return
        early: dict[int, list[str | Essay]] = defaultdict(list)
        current = 0
        for number, event in self.engine.compose(briefs, settings, words):
            early[number].append(event)
            while ready := early.pop(current, None):
                yield from ready
                current += isinstance(ready[-1], Essay)

    def check(self, topics: Topics, words: int | None = None) -> None:
        """Raises a `UserError` if this model cannot write on `topics`, without opening it."""
        listed = checked_topics(_reading(topics).topics)
        if isinstance(self.engine, LiveEngine):
            self.engine.check(listed, words)

    def download_needed(self, topics: Topics = ()) -> Download | None:
        """The name and size of what an essay on `topics` must fetch first, if anything."""
        if isinstance(self.engine, LiveEngine):
            return self.engine.download_needed(_reading(topics).topics)
        return None

    def prepare(self, topics: Topics = (), report: Report | None = None) -> None:
        """Fetches and opens what an essay on `topics` needs. An exception in `report` stops it."""
        if isinstance(self.engine, LiveEngine):
            self.engine.prepare(_reading(topics).topics, report or PrintedProgress())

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
            self._check_sentiments(filled)
            essays = iter(self.engine.write(filled, settings, words) if filled else ())
            yield from (next(essays) if brief.topics else Essay("") for brief in chunk)

    def _check_sentiments(self, briefs: list[Brief]) -> None:
        if any(brief.example.label for brief in briefs) and not self.engine.knows_sentiments:
            raise UserError(
                "this model knows no sentiments; train sctkg on a corpus that has labels"
            )


def briefs_for(examples: Iterable[Example], seed: int) -> Iterator[Brief]:
    """An essay follows from the seed, its topics and how often they came before."""
    seen: Counter[int] = Counter()
    for example in examples:
        topics = checked_topics(topics_of(example.source))
        name = zlib.crc32("\n".join(topics).lower().encode())
        own = np.random.SeedSequence([seed % 2**64, name, seen[name]]).generate_state(1)
        seen[name] += 1
        yield Brief(topics, example, int(own[0]))


def _reading(topics: object) -> Reading:
    if isinstance(topics, str):
        return read_topics(topics)
    if not isinstance(topics, Sequence) or not all(isinstance(topic, str) for topic in topics):
        raise UserError("topics must be a string, a list of strings, or a list of such lists")
    return Reading(tidy_topics(topics))


def _required(topics: object) -> Reading:
    if not (reading := _reading(topics)).topics:
        raise UserError("give at least one topic")
    return reading


def _noted(essay: Essay, reading: Reading) -> Essay:
    return replace(essay, notes=(reading.note, *essay.notes)) if reading.note else essay
