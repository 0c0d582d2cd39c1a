"""Choosing an essay's next token: the model's own odds, bent toward the topics and the length."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prosefold.runtime.chat import Chat
from prosefold.support.arrays import Array
from prosefold.text.sentences import FULL_STOPS
from prosefold.write.language import Language
from prosefold.write.manners import Manners
from prosefold.write.ties import pattern_of

_LEAST_SHARE = 0.1  # a token is dropped under this share of the best one's probability
_CANDIDATES, _SEARCHED = 40, 2000  # the likeliest tokens; more where none of those is allowed
_REPEAT_LOSS = 1.5  # for each time that the essay already has a triple of tokens
_OPENING_SHARE = 0.4  # of a topic's gain at a sentence's start, where a definition would follow
_ANY = 30  # a gain that outweighs any odds


class Choice(NamedTuple):
    tokens: list[int]
    urged: bool  # it came only thanks to its gain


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
    def __init__(self, chat: Chat, topics: Sequence[str], language: Language) -> None:
        self.chat, self.topics = chat, topics
        self.manners, self.spaced = Manners(topics, language), language == "en"
        self.stop = chat.continuation("." if self.spaced else "。")
        self._spellings: dict[tuple[str, bool, bool], list[list[int]]] = {}

    def choose(self, logits: Array, moment: Moment, random: np.random.Generator) -> Choice:
        """The next token. A topic that was urged brings all of its tokens."""
        natural = self._natural(logits, moment)
        floor = moment.temperature * math.log(_LEAST_SHARE)
        best = max(natural.values(), default=float(logits.max()))
        ways = {token: (score, Choice([token], False)) for token, score in natural.items()}
        for gain, tokens in self._urged(logits, moment, natural):
            token, score = tokens[0], float(logits[tokens[0]]) + gain
            if score > ways.get(token, (-math.inf,))[0]:
                by_itself = natural.get(token, -math.inf) >= best + floor
                ways[token] = score, Choice([token] if by_itself else tokens, not by_itself)
        if not ways:
            return Choice(self.stop, True)
        scores = np.array([score for score, _ in ways.values()])
        scores -= scores.max()
        kept = scores >= floor
        odds = np.exp(np.where(kept, scores, 0) / (moment.temperature or 1)) * kept
        choices = [choice for _, choice in ways.values()]
        return choices[random.choice(len(odds), p=odds / odds.sum())]

    def piece(self, tokens: list[int], more: Sequence[int]) -> str:
        """The text that `more` would add. It depends on the tokens just before."""
        tail = tokens[-4:]
        return self.chat.text([*tail, *more])[len(self.chat.text(tail)) :]

    def _natural(self, logits: Array, moment: Moment) -> dict[int, float]:
        """The scores of the likeliest tokens that are allowed."""
        tokens, found = moment.tokens, dict[int, float]()
        triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
        repeats = Counter(c for a, b, c in triples if [a, b] == tokens[-2:])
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
                score -= _REPEAT_LOSS * repeats[token]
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
        """The gain of each way to bring in a topic, or to end the sentence."""
        text, tokens = moment.text, moment.tokens
        best = self.piece(tokens, [max(natural, key=natural.__getitem__)]) if natural else " "
        in_word = self.spaced and bool(text) and best[0].isalnum() and not moment.opens_sentence
        if moment.stop_gain > 0 and (not in_word or moment.stop_gain >= _ANY):
            stop = self.piece(tokens, self.stop)
            if stop in FULL_STOPS and self.manners.allow(text, stop):
                yield moment.stop_gain, self.stop
        between_words = moment.opens_sentence or not self.spaced or best[0] == " "
        gain = moment.topic_gain * (_OPENING_SHARE if moment.opens_sentence else 1)
        for name in moment.pending:
            fits = gain >= _ANY or (between_words and self.manners.have_place_for(text, name))
            for own in self._spellings_of(name, moment):
                begun = next((n for n in range(len(own) - 1, 0, -1) if tokens[-n:] == own[:n]), 0)
                if begun or fits:
                    yield gain, own[begun:]

    def _spellings_of(self, name: str, moment: Moment) -> list[list[int]]:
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
                self.chat.continuation(" " * spaced + form) for form in dict.fromkeys(forms)
            ]
        return self._spellings[key]


def _likeliest(logits: Array) -> Iterator[int]:
    """Tokens from the likeliest down. Only as many are sorted as are likely to be needed."""
    start = 0
    for count in (min(_CANDIDATES, len(logits)), min(_SEARCHED, len(logits))):
        top = np.argpartition(logits, -count)[-count:]
        yield from top[np.argsort(-logits[top], kind="stable")][start:].tolist()
        start = count
