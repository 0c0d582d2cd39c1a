"""Which network and codec each kind of model has."""

from typing import Any

from prosefold.lab.codecs.article_codec import ArticleCodec
from prosefold.lab.codecs.codec import Codec
from prosefold.lab.codecs.document_codec import DocumentCodec
from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.systems.abs import Abs
from prosefold.lab.systems.cteg import Cteg
from prosefold.lab.systems.cue_pointer import CuePointer
from prosefold.lab.systems.deep_rl import DeepRl
from prosefold.lab.systems.pointer_generator import PointerGenerator
from prosefold.lab.systems.sctkg import Sctkg
from prosefold.lab.systems.tegke import Tegke
from prosefold.lab.systems.topic_lstm import TopicLstm
from prosefold.lab.systems.topic_writer import TopicWriter
from prosefold.lab.systems.word_scorer import WordScorer
from prosefold.recipes.model_settings import ModelSettings

_KINDS = {
    "selector": (WordScorer, DocumentCodec),
    "abs": (Abs, ArticleCodec),
    "pointer-generator": (PointerGenerator, ArticleCodec),
    "deep-rl": (DeepRl, ArticleCodec),
    "cue-pointer": (CuePointer, ArticleCodec),
    **dict.fromkeys(["tav", "tat", "mta"], (TopicLstm, TopicCodec)),
    "cteg": (Cteg, TopicCodec),
    "sctkg": (Sctkg, TopicCodec),
    "tegke": (Tegke, TopicCodec),
    "topic-writer": (TopicWriter, TopicCodec),
}


def build_generator(settings: ModelSettings, codec: Codec) -> Any:
    return _classes(settings.kind)[0](settings, codec)


def codec_class(settings: ModelSettings) -> Any:
    """It has `fit(settings, examples, graph)` and `load(settings, folder)`."""
    return _classes(settings.kind)[1]


def _classes(kind: str) -> tuple[Any, Any]:
    if kind in _KINDS:
        return _KINDS[kind]
    # These need transformers, which takes seconds to import.
    from prosefold.lab.backbones.codecs import PromptCodec, Seq2SeqCodec
    from prosefold.lab.backbones.summarizer import SummarizerLm
    from prosefold.lab.backbones.writer import WriterLm

    return (WriterLm, PromptCodec) if kind == "writer-lm" else (SummarizerLm, Seq2SeqCodec)
