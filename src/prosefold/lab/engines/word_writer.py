"""The writers that are trained from nothing, on words."""

from dataclasses import replace

import torch

from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.engines.essay_decoding import decode_essays
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.layers.contract import Generator
from prosefold.recipes.model_settings import LatentSettings
from prosefold.recipes.schema import SearchSettings
from prosefold.text.words import has_chinese
from prosefold.write.essay import Essay
from prosefold.write.writer import Brief


class WordWriter(Trainable[Generator]):
    most_paths = 256
    least_lengths = (0.0,)  # a longer one only tacks sentences on to a finished essay

    @property
    def has_teacher(self) -> bool:
        settings = self.config.recipe.model
        return isinstance(settings, LatentSettings) and settings.latents

    @property
    def knows_sentiments(self) -> bool:
        return bool(self._codec.labels)

    def write(
        self, briefs: list[Brief], settings: SearchSettings, words: int | None
    ) -> list[Essay]:
        for label in {brief.example.label for brief in briefs} - {""}:
            self._codec.label_ids(label, strict=True)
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
