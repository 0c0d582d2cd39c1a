"""Choosing an essay's next token: the model's own odds, bent toward the topics and the length."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from prosefold.runtime.chat import Chat
from prosefold.support.arrays import Array
from prosefold.text.sentences import FULL_STOPS
from prosefold.write.language import Language
from prosefold.write.manners import Manners
from prosefold.write.ties import pattern_of

_LEAST_SHARE = 0.1  # a token is dropped under this share of the best one's probability
_CANDIDATES, _SEARCHED = 40, 2000  # the likeliest tokens; more where none of those is allowed
_REPEAT_LOSS = 4  # for a triple of tokens that the essay already has
_CONCEPT_GAIN = 2
_ANY = 30  # a gain that outweighs any odds


@dataclass(frozen=True)
class Spelling:
    text: str
    tokens: list[int]


@dataclass(frozen=True)
class Moment:
    """Where an essay stands, and what it needs. Gains are added to logits."""

    tokens: list[int]
    text: str
    opens_sentence: bool
    pending: list[str]  # the topics still to come
    topic_gain: float
    stop_gain: float  # minus infinity where the sentence may not end
    temperature: float


class Steering:
    def __init__(
        self, chat: Chat, topics: Sequence[str], concepts: Sequence[str], language: Language
    ) -> None:
        self.chat, self.topics, self.concepts = chat, topics, concepts
        self.manners, self.spaced = Manners(topics, language), language == "en"
        self.stop = chat.continuation("." if self.spaced else "。")
        self._spellings: dict[tuple[str, bool, bool], list[Spelling]] = {}

    def choose(self, logits: Array, moment: Moment, random: np.random.Generator) -> list[int]:
        """The next token. A topic that came only thanks to its gain brings all of its tokens."""
        natural = self._natural(logits, moment)
        floor = moment.temperature * math.log(_LEAST_SHARE)
        best = max(natural.values(), default=float(logits.max()))
        ways = {token: (score, [token]) for token, score in natural.items()}
        for gain, tokens in self._urged(logits, moment, natural):
            token, score = tokens[0], float(logits[tokens[0]]) + gain
            if score > ways.get(token, (-math.inf,))[0]:
                by_itself = natural.get(token, -math.inf) >= best + floor
                ways[token] = score, [token] if by_itself else tokens
        if not ways:
            return self.stop
        scores = np.array([score for score, _ in ways.values()])
        scores -= scores.max()
        kept = scores >= floor
        odds = np.exp(np.where(kept, scores, 0) / (moment.temperature or 1)) * kept
        return [tokens for _, tokens in ways.values()][
            random.choice(len(odds), p=odds / odds.sum())
        ]

    def piece(self, tokens: list[int], more: Sequence[int]) -> str:
        """The text that `more` would add. It depends on the tokens just before."""
        tail = tokens[-4:]
        return self.chat.text([*tail, *more])[len(self.chat.text(tail)) :]

    def _natural(self, logits: Array, moment: Moment) -> dict[int, float]:
        """The scores of the likeliest tokens that are allowed."""
        tokens, found = moment.tokens, dict[int, float]()
        repeats = {
            c
            for a, b, c in zip(tokens, tokens[1:], tokens[2:], strict=False)
            if [a, b] == tokens[-2:]
        }
        enough, reach = -math.inf, max(moment.temperature, 1) * math.log(_LEAST_SHARE)
        for rank, token in enumerate(_likeliest(logits)):
            score = float(logits[token])
            if found and (score < enough or rank >= _CANDIDATES):
                break
            piece = self.piece(tokens, [token])
            if token in self.chat.special or not piece:
                continue
            if piece.endswith("\n") and piece.strip():  # some tokenizers join a stop to its break
                token, *_ = self.chat.continuation(piece.rstrip())
                piece = self.piece(tokens, [token])
            if self._allows(moment, piece):
                score -= _REPEAT_LOSS * (token in repeats)
                found[token] = float(np.logaddexp(score, found.get(token, -math.inf)))
                enough = max(enough, score + reach)
        return found

    def _allows(self, moment: Moment, piece: str) -> bool:
        text = moment.text
        if moment.stop_gain == -math.inf and piece[-1] in "!?！？.。":
            return False
        if moment.opens_sentence and self.spaced:
            start = text[len(text.rstrip()) :] + piece
            if bool(text) != start[0].isspace() or start.strip()[:1].islower():
                return False
        if piece[0].isalnum():  # "dog" must not grow into "dogma"
            for topic in self.topics:
                pattern, near = pattern_of(topic), max(0, len(text) - len(topic) - 3)
                if pattern.search(text, near) and not pattern.search(text + piece):
                    return False
        return self.manners.allow(text, piece)

    def _urged(
        self, logits: Array, moment: Moment, natural: dict[int, float]
    ) -> Iterator[tuple[float, list[int]]]:
        """The gain of each way to bring in a topic or a concept, or to end the sentence."""
        text, tokens = moment.text, moment.tokens
        best = self.piece(tokens, [max(natural, key=natural.__getitem__)]) if natural else " "
        in_word = self.spaced and bool(text) and best[0].isalnum() and not moment.opens_sentence
        if moment.stop_gain > 0 and (not in_word or moment.stop_gain >= _ANY):
            stop = self.piece(tokens, self.stop)
            if stop in FULL_STOPS and self.manners.allow(text, stop):
                yield moment.stop_gain, self.stop
        between_words = moment.opens_sentence or not self.spaced or best[0] == " "
        concepts = [name for name in self.concepts if not pattern_of(name).search(text)]
        wanted = chain(
            ((topic, moment.topic_gain) for topic in moment.pending),
            ((concept, _CONCEPT_GAIN) for concept in concepts),
        )
        for name, gain in wanted:
            for spelling in self._spellings_of(name, moment):
                own = spelling.tokens
                begun = next((n for n in range(len(own) - 1, 0, -1) if tokens[-n:] == own[:n]), 0)
                fits = between_words or gain >= _ANY
                if begun or (fits and not text.endswith(" ") and _suits_article(text, name)):
                    yield gain, own[begun:]

    def _spellings_of(self, name: str, moment: Moment) -> list[Spelling]:
        """As typed, and in any other case or number that the model knows as whole words."""
        spaced = self.spaced and moment.text[-1:] not in ("", "\n")
        key = name, moment.opens_sentence, spaced
        if key not in self._spellings:
            forms = [name]
            if self.spaced:
                others = [name.title()] if name.islower() else [name.lower()] * name.istitle()
                others.append(f"{name}s")
                forms += [
                    form
                    for form in others
                    if pattern_of(name).fullmatch(form)
                    and len(self.chat.continuation(f" {form}")) == len(form.split())
                ]
            if moment.opens_sentence:  # "iPhone" stays
                forms = [f[0].upper() + f[1:] if f.split()[0].islower() else f for f in forms]
            self._spellings[key] = [
                Spelling(form, self.chat.continuation(" " * spaced + form))
                for form in dict.fromkeys(forms)
            ]
        return self._spellings[key]


def _likeliest(logits: Array) -> Iterator[int]:
    """Tokens from the likeliest down. Only as many are sorted as are likely to be needed."""
    start = 0
    for count in (min(_CANDIDATES, len(logits)), min(_SEARCHED, len(logits))):
        top = np.argpartition(logits, -count)[-count:]
        yield from top[np.argsort(-logits[top], kind="stable")][start:].tolist()
        start = count


def _suits_article(text: str, name: str) -> bool:
    article, first = text[-3:].lower().split()[-1:], name[0].lower()
    return not (article == ["a"] and first in "aeio") and not (
        text[-3:].lower() in (" an", "an") and name[0].islower() and first not in "aeiouh"
    )
