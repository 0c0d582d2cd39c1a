"""Which generator and codec each kind of model has. Each is imported only when it is used."""

from pkgutil import resolve_name
from typing import Any

from prosefold.batching.codec import Codec
from prosefold.models.contract import Generator
from prosefold.recipes.model_settings import ModelSettings

_ARTICLES, _TOPICS = "batching.article_codec:ArticleCodec", "batching.topic_codec:TopicCodec"
_KINDS = {
    "abs": ("models.abs:Abs", _ARTICLES),
    "pointer-generator": ("models.pointer_generator:PointerGenerator", _ARTICLES),
    "deep-rl": ("models.deep_rl:DeepRl", _ARTICLES),
    "cue-pointer": ("models.cue_pointer:CuePointer", _ARTICLES),
    "summarizer-lm": ("backbones.summarizer:SummarizerLm", "backbones.codecs:Seq2SeqCodec"),
    **dict.fromkeys(["tav", "tat", "mta"], ("models.topic_lstm:TopicLstm", _TOPICS)),
    "cteg": ("models.cteg:Cteg", _TOPICS),
    "sctkg": ("models.sctkg:Sctkg", _TOPICS),
    "tegke": ("models.tegke:Tegke", _TOPICS),
    "topic-writer": ("models.topic_writer:TopicWriter", _TOPICS),
    "writer-lm": ("backbones.writer:WriterLm", "backbones.codecs:PromptCodec"),
}


def build_generator(settings: ModelSettings, codec: Codec) -> Generator:
    return resolve_name(f"prosefold.{_KINDS[settings.kind][0]}")(settings, codec)


def codec_class(settings: ModelSettings) -> Any:
    """It has `fit(settings, examples, graph)` and `load(settings, folder)`."""
    return resolve_name(f"prosefold.{_KINDS[settings.kind][1]}")
