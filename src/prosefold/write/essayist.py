"""`essayist`: an instruction model, steered to use every topic and to end near the length."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from prosefold.graph.linking import Link, Linker
from prosefold.graph.reading import open_graph
from prosefold.graph.store import Graph
from prosefold.recipes.schema import SearchSettings
from prosefold.runtime.backbone import Backbone
from prosefold.runtime.download import Download, PrintedProgress, Report
from prosefold.runtime.folder import BUNDLED
from prosefold.runtime.language_model import LanguageModel, Rows
from prosefold.support.errors import UserError
from prosefold.write.draft import LEAST, Draft
from prosefold.write.essay import Essay, Tie
from prosefold.write.language import Language, language_of, script_of
from prosefold.write.request import request_for
from prosefold.write.ties import count_words, mentions_of, spans_of, words_of
from prosefold.write.writer import Brief, Writer

BACKBONES: dict[Language, str] = {
    "en": "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951",
    "zh": "Qwen/Qwen2.5-0.5B-Instruct@7ae557604adf67be50417f59c2c2f167def9a775",
}
CONCEPTNET = BUNDLED / "essayist" / "graph.safetensors"
WORDS, MOST_WORDS = 120, 400
_WORDS_A_TOPIC = 15  # which lengthen an essay on many topics, unless a length is asked for
_CONCEPTS = 3
_MOST_ROWS, _CACHE_BYTES = 16, 400 << 20  # of the essays that are written side by side
_COMMON_CHINESE = "春梦想坚持朋友温暖城市孤独教育"


def open_essayist(backbone: str | None = None, graph: Path | None = None) -> Writer:
    """It opens no model yet: the topics' language picks the backbone, unless one is given."""
    return Writer(Essayist(backbone, graph))


class Essayist:
    search = SearchSettings(beam=1, temperature=0.7)
    knows_sentiments = False
    most_paths = 32

    def __init__(
        self, backbone: str | None = None, graph: Path | None = None, bits: int = 8
    ) -> None:
        own = Backbone(backbone, bits) if backbone is not None else None
        self.backbones = {key: own or Backbone(name, bits) for key, name in BACKBONES.items()}
        self._graph = graph and graph.expanduser()
        if self._graph and not self._graph.is_file():
            if graph != Path("conceptnet"):
                raise UserError(f"there is no graph {graph}; give a file, or conceptnet")
            self._graph = CONCEPTNET
        self._linkers: dict[Language, Linker] = {}

    @property
    def weights(self) -> int:
        return self.backbones["en"].open(PrintedProgress()).weights

    def save(self, folder: Path) -> None:
        raise UserError("essayist has no weights of its own to save; open it by its name")

    def download_needed(self, topics: Sequence[str]) -> Download | None:
        return self.backbones[self._language(topics)].download_needed()

    def prepare(self, topics: Sequence[str], report: Report) -> None:
        self.backbones[self._language(topics)].open(report)

    def check(self, topics: Sequence[str], words: int | None) -> None:
        """Refuses what it cannot write, with no need of a model."""
        self._language(topics)
        needed, length = 2 * count_words(", ".join(topics)), _length(topics, words)
        if needed > length:
            cure = f"ask for {needed} or more" if needed <= MOST_WORDS else "give fewer or shorter"
            raise UserError(f"these topics find no room in {length} words; {cure}")

    def write(
        self, briefs: list[Brief], settings: SearchSettings, words: int | None
    ) -> list[Essay]:
        events = self.compose(briefs, settings, words)
        essays = {number: essay for number, essay in events if isinstance(essay, Essay)}
        return [essays[number] for number in range(len(briefs))]

    def compose(
        self, briefs: list[Brief], settings: SearchSettings, words: int | None
    ) -> Iterator[tuple[int, str | Essay]]:
        """Each brief's number with its new text, after every step, and at last with its essay."""
        for brief in briefs:
            self.check(brief.topics, words)
        notes = ["essayist searches no beam"] * (settings.beam > 1)
        notes += [f"essayist writes {MOST_WORDS} words at most"] * ((words or 0) > MOST_WORDS)
        for language, backbone in self.backbones.items():
            own = {n: b for n, b in enumerate(briefs) if script_of(b.topics) == language}
            if not own:
                continue
            model = backbone.open(PrintedProgress())
            if language == "zh" and len(model.chat.tokens(_COMMON_CHINESE)) > len(_COMMON_CHINESE):
                raise UserError(
                    f"{backbone.source.name} cannot write Chinese; leave the backbone out, or give"
                    " a Qwen one"
                )
            links = {n: self._links(brief, language) for n, brief in own.items()}
            drafts = {
                n: _draft(model, brief, links[n], language, words, settings.temperature)
                for n, brief in own.items()
            }
            for number in side_by_side(model, drafts):
                yield number, drafts[number].fresh_text()
                if drafts[number].finished:
                    yield number, _essay(drafts[number], links[number], notes)

    def _language(self, topics: Sequence[str]) -> Language:
        return language_of(topics, lambda word: self._english.node_named(word.lower()) is not None)

    @cached_property
    def _english(self) -> Graph:
        return Graph.load(CONCEPTNET)

    def _links(self, brief: Brief, language: Language) -> list[Link]:
        """Each essay is offered some of the best, which also sets samples apart."""
        if not self._graph:
            return []
        if language not in self._linkers:
            self._linkers[language] = Linker(open_graph(self._graph, language))
        links = self._linkers[language].links(brief.topics, 2 * _CONCEPTS)
        drawn = np.random.default_rng(brief.seed).permutation(len(links))[:_CONCEPTS]
        return [links[number] for number in sorted(drawn)]


def _length(topics: Sequence[str], words: int | None) -> int:
    usual = max(WORDS, _WORDS_A_TOPIC * len(topics), 3 * count_words(", ".join(topics)))
    return min(words or usual, MOST_WORDS)


def _draft(
    model: LanguageModel,
    brief: Brief,
    links: list[Link],
    language: Language,
    words: int | None,
    temperature: float,
) -> Draft:
    concepts, length = [link.concept for link in links], _length(brief.topics, words)
    prompt = model.chat.prompt(*request_for(brief.topics, concepts, length, language, brief.seed))
    draft = Draft(model.chat, prompt, brief.topics, language, length, temperature, brief.seed)
    if draft.room > model.architecture.window:
        raise UserError("this essay is more than the model can hold; give fewer topics or words")
    return draft


def side_by_side(model: LanguageModel, drafts: dict[int, Draft]) -> Iterator[int]:
    """Yields each draft's number as it advances. A finished one's row goes to the next."""
    room = max(draft.room for draft in drafts.values())
    width = max(1, min(len(drafts), _MOST_ROWS, _CACHE_BYTES // (room * model.bytes_a_token)))
    rows, waiting, active = Rows(model, width, room), deque(drafts), list[int]()
    while waiting or active:
        if waiting and len(active) < width:
            active.append(waiting.popleft())
            advancing = {active[-1]: rows.read(len(active) - 1, drafts[active[-1]].tokens)}
        else:
            logits = rows.step([drafts[number].tokens for number in active])
            advancing = dict(zip(active, logits, strict=True))
        for number, own in advancing.items():
            drafts[number].advance(own)
            if drafts[number].finished:
                row, last = active.index(number), active.pop()
                if last != number:
                    active[row] = last
                    rows.move(len(active), row)
            yield number


def _essay(draft: Draft, links: list[Link], notes: list[str]) -> Essay:
    text = draft.text.rstrip()
    mentions = mentions_of(draft.topics, text)
    concepts = tuple(Tie(link.concept, spans_of(link.concept, text), link.topics) for link in links)
    words = words_of(text, mentions, concepts)
    if not all(tie.spans for tie in mentions):
        notes = [*notes, "some topics found no room; allow more words"]
    elif len(words) < LEAST * draft.words:
        notes = [*notes, "no last sentence fitted, so the essay is short; try another seed"]
    edges = tuple(edge for link in links for edge in link.edges)
    return Essay(text, tuple(draft.topics), words, edges, tuple(notes), (), mentions, concepts)
