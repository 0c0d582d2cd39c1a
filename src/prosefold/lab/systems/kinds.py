"""Which generator and codec each kind of model has. Each is imported only when it is used."""

from pkgutil import resolve_name
from typing import Any

from prosefold.lab.codecs.codec import Codec
from prosefold.recipes.model_settings import ModelSettings

_ARTICLES, _TOPICS = "lab.codecs.article_codec:ArticleCodec", "lab.codecs.topic_codec:TopicCodec"
_KINDS = {
    "selector": ("lab.systems.word_scorer:WordScorer", "lab.codecs.document_codec:DocumentCodec"),
    "abs": ("lab.systems.abs:Abs", _ARTICLES),
    "pointer-generator": ("lab.systems.pointer_generator:PointerGenerator", _ARTICLES),
    "deep-rl": ("lab.systems.deep_rl:DeepRl", _ARTICLES),
    "cue-pointer": ("lab.systems.cue_pointer:CuePointer", _ARTICLES),
    "summarizer-lm": ("lab.backbones.summarizer:SummarizerLm", "lab.backbones.codecs:Seq2SeqCodec"),
    **dict.fromkeys(["tav", "tat", "mta"], ("lab.systems.topic_lstm:TopicLstm", _TOPICS)),
    "cteg": ("lab.systems.cteg:Cteg", _TOPICS),
    "sctkg": ("lab.systems.sctkg:Sctkg", _TOPICS),
    "tegke": ("lab.systems.tegke:Tegke", _TOPICS),
    "topic-writer": ("lab.systems.topic_writer:TopicWriter", _TOPICS),
    "writer-lm": ("lab.backbones.writer:WriterLm", "lab.backbones.codecs:PromptCodec"),
}


def build_generator(settings: ModelSettings, codec: Codec) -> Any:
    return resolve_name(f"prosefold.{_KINDS[settings.kind][0]}")(settings, codec)


def codec_class(settings: ModelSettings) -> Any:
    """It has `fit(settings, examples, graph)` and `load(settings, folder)`."""
    return resolve_name(f"prosefold.{_KINDS[settings.kind][1]}")
