"""The writers that are trained from nothing, on words."""

from dataclasses import replace

import torch

from prosefold.batching.topic_codec import TopicCodec
from prosefold.recipes.model_settings import LatentSettings
from prosefold.recipes.schema import SearchSettings
from prosefold.tasks.essay import Essay
from prosefold.tasks.essay_decoding import decode_essays
from prosefold.tasks.trainable import Trainable
from prosefold.tasks.writer import Brief, Writer
from prosefold.text.words import has_chinese


class WordWriter(Writer, Trainable):
    least_lengths = (0.0,)  # a longer one only tacks sentences on to a finished essay

    @property
    def has_teacher(self) -> bool:  # type: ignore[override]
        settings = self.config.recipe.model
        return isinstance(settings, LatentSettings) and settings.latents

    def check_sentiment(self, label: str) -> None:
        if not self._codec.labels:
            super().check_sentiment(label)
        self._codec.label_ids(label, strict=True)

    def _write_batch(
        self, briefs: list[Brief], settings: SearchSettings, words: int | None
    ) -> list[Essay]:
        with torch.inference_mode():
            essays = decode_essays(self.generator, briefs, settings, words)
        return list(map(self._with_language_note, essays))

    def _with_language_note(self, essay: Essay) -> Essay:
        chinese = has_chinese("".join(self._codec.vocabulary.keys[:50]))
        if any(has_chinese(topic) == chinese for topic in essay.topics):
            return essay
        note = "the topics are not in the language that the model writes; train one on yours"
        return replace(essay, notes=(*essay.notes, note))

    @property
    def _codec(self) -> TopicCodec:
        assert isinstance(self.generator.codec, TopicCodec)
        return self.generator.codec
