"""One essay under way: when a topic is due, where a sentence may end, and when it is finished."""

import math
from collections.abc import Sequence

import numpy as np

from prosefold.runtime.chat import Chat
from prosefold.support.arrays import Array
from prosefold.write.language import Language
from prosefold.write.manners import ends_sentence
from prosefold.write.steering import Moment, Steering
from prosefold.write.ties import count_words, pattern_of

LEAST = 0.8  # of the words asked for
_ONE_PARAGRAPH, _PARAGRAPH = 200, 110  # words
_SHORT_SENTENCE, _SENTENCE, _LONG_SENTENCE = 7, 20, 36  # words
_WORDS_A_TOPIC = 5  # kept free for each one that is still to come
_TRIES = 8  # at a last sentence that fits
_RETRY_TEMPERATURE = 0.8


class Draft:
    """A sentence that runs past the length is written again, so text near the end is shown only
    a sentence at a time. Nothing that has been shown is taken back.
    """

    def __init__(
        self,
        chat: Chat,
        prompt: list[int],
        topics: Sequence[str],
        language: Language,
        words: int,
        temperature: float,
        seed: int,
    ) -> None:
        self.chat, self.prompt, self.topics = chat, prompt, topics
        self.words, self.temperature = words, temperature
        self.steering = Steering(chat, topics, language)
        self.random = np.random.default_rng(seed if temperature else 0)
        spelled = sum(len(chat.continuation(f" {topic}")) for topic in topics)
        self.room = len(prompt) + 2 * spelled + 2 * words + 16  # tokens
        self.written: list[int] = []
        self.text, self.finished = "", False
        self._forced: list[int] = []
        self._kept = 0  # tokens that will not be written again
        self._sentence = 0  # the tokens before this sentence
        self._shown = self._retries = 0
        self._surprised = False  # by an urged topic in this sentence

    @property
    def tokens(self) -> list[int]:
        return self.prompt + self.written

    def fresh_text(self) -> str:
        """What has become final since the last call."""
        final = self.text if self.finished else self.chat.text(self.written[: self._kept]).lstrip()
        fresh = final.rstrip(" \n\ufffd")[self._shown :]
        self._shown += len(fresh)
        return fresh

    def advance(self, logits: Array) -> None:
        """Takes the `logits` [vocabulary] that follow `tokens`, and adds a token or goes back."""
        logits = logits[: self.chat.size]
        if not self._forced:
            self._plan(logits)
        if self.finished:
            return
        self._become([*self.written, self._forced.pop(0)])
        count = count_words(self.text)
        if count > self.words or len(self.tokens) >= self.room:
            self._go_back()
        elif self.words - count > _LONG_SENTENCE and len(self.tokens) < self.room - 64:
            self._kept = len(self.written)

    def _plan(self, logits: Array) -> None:
        count = count_words(self.text)
        pending = [topic for topic in self.topics if not pattern_of(topic).search(self.text)]
        best = int(logits.argmax())
        upcoming = self.steering.piece(self.written, [best])
        runs_on = self.steering.spaced and upcoming[:1].isalnum()  # as in "3.5"
        if ends_sentence(self.text) and not (runs_on and self.text[-2:-1].isdigit()):
            self._sentence = self._kept = len(self.written)
            self._surprised = False
            would_pause = best in self.chat.special or "\n" in upcoming
            if not pending and count >= LEAST * self.words:
                self.finished = would_pause or self._retries > 0 or self.words - count < _SENTENCE
            if self.finished:
                return
            if self._paragraph_is_due(count, would_pause):
                self._forced = self.chat.continuation("\n\n")
                return
        sentence = self.chat.text(self.written[self._sentence :])
        moment = Moment(
            self.written,
            self.text,
            not sentence.strip(),
            pending,
            self._topic_gain(count, len(pending)),
            self._stop_gain(count, count_words(sentence), pending),
            self._temperature(),
        )
        choice = self.steering.choose(logits, moment, self.random)
        self._forced = list(choice.tokens)
        self._surprised |= choice.urged

    def _temperature(self) -> float:
        """After a topic that the model did not expect, its likeliest words mend the sentence."""
        if self._surprised:
            return 0
        return max(self.temperature, _RETRY_TEMPERATURE * bool(self._retries))

    def _topic_gain(self, count: int, pending: int) -> float:
        """While many places are still to come, only a good one is taken."""
        slack = LEAST * self.words - count - _WORDS_A_TOPIC * (pending - 1)
        overdue = max(0, count - LEAST * self.words)
        return max(15 - 3 * math.log(max(slack, 4)), 1) + overdue / 2 + 2 * self._retries**2

    def _stop_gain(self, count: int, in_sentence: int, pending: list[str]) -> float:
        room = self.words - count
        if not pending and count >= LEAST * self.words:
            return max(0, 6 - room / 2, (in_sentence - _SENTENCE) / 4) + self._retries**2
        if room < min(_SHORT_SENTENCE, (1 - LEAST) * self.words) + 2 * len(pending):
            return -math.inf  # no other sentence would fit
        return max(0, (in_sentence - _LONG_SENTENCE) / 2)

    def _paragraph_is_due(self, count: int, would_pause: bool) -> bool:
        if self.words <= _ONE_PARAGRAPH or self.words - count < 3 * _SENTENCE:
            return False
        length = count_words(self.text.rpartition("\n")[2])
        return length >= (0.5 if would_pause else 0.9) * _PARAGRAPH

    def _go_back(self) -> None:
        """Tries the sentence again, more urgently. In the end, it settles for what is whole."""
        self._retries += 1
        self._forced, self._surprised = [], False
        if self._retries <= _TRIES:
            self._become(self.written[: self._kept])
            return
        if self._kept == self._sentence > 0:
            self._become(self.written[: self._kept])
        else:
            self._become(self.written[:-1])
            self.text = self.text.rstrip(" \n\ufffd") + self.chat.text(self.steering.stop)
        self.finished = True

    def _become(self, written: list[int]) -> None:
        self.written, self.text = written, self.chat.text(written).lstrip()
