"""Text to a backbone's subwords. Their ids move up, to make room for prosefold's special ones."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from prosefold.corpus.example import Example
from prosefold.corpus.topics import topics_of
from prosefold.graph.store import Graph
from prosefold.lab.backbones.loading import Backbone, open_backbone
from prosefold.lab.codecs.codec import Codec
from prosefold.lab.codecs.item import Item
from prosefold.lab.codecs.topic_codec import TopicCodec, topic_key
from prosefold.recipes.model_settings import SummarizerLmSettings, WriterLmSettings
from prosefold.support.arrays import Array
from prosefold.support.errors import UserError
from prosefold.text.paragraph import write_paragraph
from prosefold.text.prose import text_of
from prosefold.text.vocabulary import END, SPECIALS, Vocabulary
from prosefold.text.words import has_chinese, is_split_chinese, split_words

OFFSET = len(SPECIALS)
_CONTROLS = re.compile(r"[\0-\x08\x0e-\x1f\x7f-\x9f]")
_SPACE_MARKS = "Ġ▁"  # how byte-level and SentencePiece vocabularies write a leading space
# A capital, a digit, a quote or bracket, or the start of a character beyond ASCII. In a byte-level
# vocabulary, U+00C2 to U+00F4 are such starts, and U+0100 to U+011F the control characters.
_AFTER_A_STOP = re.compile(r"""[Ġ▁]?(["')]*$|[0-9\xc2-\xf4\u0144-\u2580\u2582-\uffff])|[Ġ▁][A-Z]""")


class SubwordCodec(Codec):
    def __init__(self, backbone: Backbone, seq2seq: bool) -> None:
        if backbone.is_seq2seq != seq2seq:
            kind = "sequence-to-sequence" if seq2seq else "causal language"
            raise UserError(f"{backbone.name} is not a {kind} model; choose another backbone")
        self.backbone, self.tokenizer = backbone, backbone.tokenizer
        self.size = OFFSET + backbone.config.get_text_config().vocab_size
        self.special_ids = tuple(index + OFFSET for index in self.tokenizer.all_special_ids)
        self.counts_as_word = np.zeros(self.size, bool)
        self.joins_word = np.zeros(self.size, bool)  # whether it would lengthen the word before it
        self.follows_stop = np.ones(self.size, bool)  # whether it can come after a full stop
        for token, index in self.tokenizer.get_vocab().items():
            if token and index + OFFSET < self.size:
                spaced = token[0] in _SPACE_MARKS
                self.counts_as_word[index + OFFSET] = spaced and token[1:2].isalnum()
                self.follows_stop[index + OFFSET] = bool(_AFTER_A_STOP.match(token))
                self.joins_word[index + OFFSET] = token[0].isascii() and token[0].isalpha()

    def text(self, ids: Iterable[int]) -> str:
        own = [index - OFFSET for index in ids if index >= OFFSET]
        return _CONTROLS.sub("", self.tokenizer.decode(own, skip_special_tokens=True)).strip()

    def words(self, item: Item, ids: Iterable[int]) -> list[str]:
        return split_words(self.text(ids)).keys

    def save(self, folder: Path) -> None:
        self.backbone.save_revision(folder)

    def length(self, text: str) -> int:
        return len(self.ids(text))

    def ids(self, text: str) -> list[int]:
        """Users' text stays text, even where it spells one of the backbone's special tokens."""
        found = self.backbone.tokenize(text, add_special_tokens=False, split_special_tokens=True)
        return [index + OFFSET for index in found.input_ids]


class Seq2SeqCodec(SubwordCodec):
    considers_all = False

    def __init__(self, settings: SummarizerLmSettings, folder: Path | None = None) -> None:
        super().__init__(open_backbone(settings.backbone, "summarizer", folder), seq2seq=True)
        self.settings, self.prefix = settings, self.backbone.for_summaries.get("prefix", "")
        self.window = min(settings.source_tokens, self.backbone.window)

    @classmethod
    def fit(cls, settings: SummarizerLmSettings, *_: object) -> Seq2SeqCodec:
        return cls(settings)

    @classmethod
    def load(cls, settings: SummarizerLmSettings, folder: Path) -> Seq2SeqCodec:
        return cls(settings, folder)

    def encode(self, example: Example) -> Item:
        article = self.prefix + self.backbone.opening(example.source, self.window)
        source = self.backbone.tokenize(article, truncation=True, max_length=self.window).input_ids
        target = []
        if example.target:
            summary = self.backbone.tokenize(text_target=" ".join(example.target.split())).input_ids
            end = self.tokenizer.eos_token_id
            target = [*(index + OFFSET for index in summary if index != end), END]
        return Item(_array(source) + OFFSET, _array(target[: self.settings.target_tokens]), [])


class PromptCodec(SubwordCodec):
    """The source is a prompt that lists the topics. `in_words` has the graph, and spellings."""

    def __init__(
        self, settings: WriterLmSettings, in_words: TopicCodec, folder: Path | None = None
    ) -> None:
        super().__init__(open_backbone(settings.backbone, "writer", folder), seq2seq=False)
        self.settings, self.in_words = settings, in_words
        self.graph, self.node_of = in_words.graph, in_words.node_of
        self.graph_words = in_words.graph_words
        opening = self.backbone.tokenize("").input_ids[:1]  # a backbone may expect one
        self._opening = [i + OFFSET for i in opening if i == self.tokenizer.bos_token_id]

    @classmethod
    def fit(
        cls, settings: WriterLmSettings, examples: Sequence[Example], graph: Graph | None
    ) -> PromptCodec:
        codec = cls(settings, TopicCodec.fit(settings, examples, graph))
        if all(example.target.islower() for example in examples[:100]):
            spellings = map(codec._likelier_case, codec.in_words.vocabulary.spellings[OFFSET:])
            codec.in_words.vocabulary = Vocabulary(list(spellings))
        return codec

    @classmethod
    def load(cls, settings: WriterLmSettings, folder: Path) -> PromptCodec:
        return cls(settings, TopicCodec.load(settings, folder), folder)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.in_words.save(folder)

    def encode(self, example: Example) -> Item:
        """Details: `phrases` [token, 5], all the ways to spell the topics, one after another. A
        token has its id, its topic from 1, whether it is a first and a last one, and whether the
        essay is to use its topic. With a graph, also its `nodes` (first subwords) and `links`.
        """
        topics, essay = topics_of(example.source), self.prose(example.target)
        if essay and len(essay) % 2:  # users type names with capitals and without
            topics = [self._as_in(essay, topic) for topic in topics]
        source = self._opening + self.ids(f"Topics: {', '.join(topics)}")
        if len(source) + self.settings.target_tokens > self.backbone.window:
            raise UserError("these topics are more than the model can read; give fewer")
        target = [*self.ids(f" {essay}"), END] if essay else []
        phrases = []
        for number, topic in enumerate(topics, 1):
            used = not essay or topic.lower() in essay.lower()
            for ids in map(self.ids, self._spellings(topic)):
                last = len(ids) - 1
                phrases += [[i, number, n == 0, n == last, used] for n, i in enumerate(ids)]
        details = {"phrases": _array(phrases).reshape(-1, 5)}
        if self.settings.hops:
            subgraph = self.in_words.subgraph(topics)
            names = [*topics, *map(self.graph.name, subgraph.nodes[len(topics) :].tolist())]
            details["nodes"] = _array([self.ids(f" {name}")[0] for name in names])
            details["links"] = (subgraph.links + np.array([0, 1, 0])).astype(np.int32)
        return Item(_array(source), _array(target[: self.settings.target_tokens]), [], details)

    def length(self, text: str) -> int:
        return super().length(self.prose(text))

    def prose(self, essay: str) -> str:
        """An essay that was lower-cased or split into words, as people write it."""
        if not essay.islower() and not is_split_chinese(essay):
            return " ".join(essay.split())
        keys = [key for key in split_words(essay).keys if key not in SPECIALS]
        return text_of(list(write_paragraph(keys, {}, self.in_words.vocabulary)))

    def _spellings(self, topic: str) -> list[str]:
        """A topic may gain capitals, but keeps those that it was typed with."""
        if has_chinese(topic):
            return [topic]
        usual = self.in_words.vocabulary.spelling(topic_key(topic))
        forms = [topic, topic[0].upper() + topic[1:], *[usual] * (usual.lower() == topic)]
        return [f" {form}" for form in dict.fromkeys(forms)]

    def _as_in(self, essay: str, topic: str) -> str:
        usual = self.in_words.vocabulary.spelling(topic)
        return usual if usual in essay else topic

    def _likelier_case(self, word: str) -> str:
        """The backbone spends fewer subwords on the spelling that it has seen more."""
        is_name = word.isalpha() and len(self.ids(f" {word.title()}")) < len(self.ids(f" {word}"))
        return word.title() if is_name and word.islower() else word


def _array(ids: Sequence[object]) -> Array:
    return np.array(ids, np.int32)
