"""Topics in, essays out."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import torch

from prosefold.batching.topic_codec import TopicCodec
from prosefold.corpus.example import Example
from prosefold.corpus.topics import parse_topics, tidy_topics, topics_of
from prosefold.errors import UserError
from prosefold.metrics.essays import EssayScorer
from prosefold.recipes.schema import SearchSettings
from prosefold.tasks.essay import Essay
from prosefold.tasks.essay_decoding import Brief, decode_essays
from prosefold.tasks.model import Model, check_words, target_lengths
from prosefold.text.words import has_chinese

MOST_TOPICS, MOST_TOPIC_CHARACTERS, MOST_SAMPLES = 50, 200, 1000
_PATHS = 256  # that one batch has under way

Topics = str | Sequence[str]


class Writer(Model):
    least_lengths = (0.0,)  # a longer one only tacks sentences on to a finished essay

    def write(
        self,
        topics: Topics | Sequence[Sequence[str]],
        *,
        samples: int | None = None,
        seed: int = 0,
        words: int | None = None,
        temperature: float | None = None,
        beam: int | None = None,
    ) -> Any:
        """An `Essay` on some topics: a list of them, or a string such as "dog, beach".

        A list of lists gives a list of essays. With `samples`, each essay becomes a list of that
        many. `words` is the most words to write. One `seed` always gives the same text.
        """
        count = 1 if samples is None else samples
        check_samples(count)
        single = isinstance(topics, str) or all(isinstance(topic, str) for topic in topics)
        sources = [_as_source(each) for each in ([topics] if single else topics)]
        if single and not sources[0]:
            raise UserError("give at least one topic")
        repeated = (source for source in sources for _ in range(count))
        essays = self.stream(repeated, seed=seed, words=words, temperature=temperature, beam=beam)
        results = [
            next(essays) if samples is None else list(islice(essays, count)) for _ in sources
        ]
        return results[0] if single else results

    def stream(
        self,
        sources: Iterable[str],
        *,
        seed: int = 0,
        words: int | None = None,
        temperature: float | None = None,
        beam: int | None = None,
    ) -> Iterator[Essay]:
        """Yields an essay for each of `sources`, which have one topic a line, or none."""
        check_words(words)
        examples = (Example("", source) for source in sources)
        return self._essays(examples, self._search(beam, temperature), words, seed)

    def _essays(
        self, examples: Iterable[Example], settings: SearchSettings, words: int | None, seed: int
    ) -> Iterator[Essay]:
        """Examples that have their essays are written under the teacher's latents."""
        assert self.generator is not None
        seen: Counter[int] = Counter()
        remaining = iter(examples)
        size = max(
            1, min(64, _PATHS // (settings.candidates if settings.temperature else settings.beam))
        )
        while chunk := list(islice(remaining, size)):
            briefs = {}
            for index, example in enumerate(chunk):
                if topics := _checked(topics_of(example.source)):
                    # An essay follows from the seed, its topics and how often they came before.
                    name = zlib.crc32("\n".join(topics).lower().encode(errors="replace"))
                    own = np.random.SeedSequence([seed % 2**64, name, seen[name]]).generate_state(1)
                    seen[name] += 1
                    briefs[index] = Brief(topics, self._codec.encode(example), int(own[0]))
            essays: dict[int, Essay] = {}
            if briefs:
                with torch.inference_mode():
                    teacher = bool(chunk[0].target)
                    made = decode_essays(
                        self.generator, [*briefs.values()], settings, words, teacher
                    )
                essays = dict(zip(briefs, map(self._with_language_note, made), strict=True))
            yield from (essays.get(index, Essay("")) for index in range(len(chunk)))

    def _with_language_note(self, essay: Essay) -> Essay:
        chinese = has_chinese("".join(self._codec.vocabulary.keys[:50]))
        if any(has_chinese(topic) == chinese for topic in essay.topics):
            return essay
        note = "the topics are not in the language that the model writes; train one on yours"
        return replace(essay, notes=(*essay.notes, note))

    def fit_to(self, examples: Sequence[Example]) -> None:
        self._fit_lengths(target_lengths(examples))

    def validate(self, examples: Sequence[Example]) -> dict[str, float]:
        """The student's figures decide: the teacher has seen the essay that it is to write."""
        scorer, settings = EssayScorer(examples), self.config.search

        def figures(rows: Iterable[Example]) -> dict[str, float]:
            essays = self._essays(rows, settings, None, 0)
            return scorer.figures([scorer.split(essay.text) for essay in essays])

        student = figures(example._replace(target="") for example in examples)
        if self._codec.settings.latents:
            teacher = figures(examples)
            student |= {f"teacher_{name}": teacher[name] for name in ("bleu", "dist2")}
        return student | {"score": student["bleu"] + 0.05 * student["dist2"]}

    @property
    def _codec(self) -> TopicCodec:
        assert self.generator is not None and isinstance(self.generator.codec, TopicCodec)
        return self.generator.codec


def check_samples(samples: int) -> None:
    if not 1 <= samples <= MOST_SAMPLES:
        raise UserError(f"samples must be from 1 to {MOST_SAMPLES}, not {samples}")


def _as_source(topics: object) -> str:
    if isinstance(topics, str):
        return "\n".join(parse_topics(topics))
    if not isinstance(topics, Sequence) or not all(isinstance(topic, str) for topic in topics):
        raise UserError("topics must be a string, a list of strings, or a list of such lists")
    return "\n".join(tidy_topics(topics))


def _checked(topics: list[str]) -> list[str]:
    if len(topics) > MOST_TOPICS:
        raise UserError(
            f"{len(topics)} topics are too many for one essay; give {MOST_TOPICS} at most"
        )
    if any(len(topic) > MOST_TOPIC_CHARACTERS for topic in topics):
        raise UserError(
            f"a topic is over {MOST_TOPIC_CHARACTERS} characters; give words or phrases"
        )
    return topics
