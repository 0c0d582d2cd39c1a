"""The baseline that quotes a document's first sentences."""

from pathlib import Path

from prosefold.documents.document import Document
from prosefold.recipes.model_settings import LeadSettings
from prosefold.runtime.folder import Config, save_config
from prosefold.summarize.quoting import quote
from prosefold.summarize.reading import Reading
from prosefold.summarize.standing import Standing
from prosefold.summarize.summarizer import Request
from prosefold.summarize.summary import Summary
from prosefold.summarize.trimming import trimmed


class Lead:
    batch_size = 32
    counts_sentences = suits_workers = True
    weights = 0

    def __init__(self, config: Config) -> None:
        assert isinstance(config.recipe.model, LeadSettings)
        self.config, self.search = config, config.search
        self.sentences = config.recipe.model.sentences

    def save(self, folder: Path) -> None:
        save_config(folder, self.config)

    def summarize(self, documents: list[Document], request: Request) -> list[Summary]:
        sentences = request.sentences or (None if request.words else self.sentences)
        return [lead(Reading.of(document), sentences, request.words) for document in documents]


def lead(reading: Reading, sentences: int | None = 3, words: int | None = None) -> Summary:
    """The first `sentences`, or as many of them as fit `words`, and at least one.

    It does not stop just before a sentence that takes the last one back.
    """
    if not reading.sentences:
        return Summary("")
    kept: list[tuple[int, list[int]]] = []
    used = 0
    for number in reading.prose[:sentences]:
        sentence = trimmed(reading, number, asides=False)
        used += reading.counted[sentence].sum()
        if words and kept and used > words:
            break
        kept.append((number, sentence))
    last = kept[-1][0]
    if Standing(reading).is_overturned(last):
        reversal = last + 1, trimmed(reading, last + 1, asides=False)
        kept = kept[:-1] or [*kept, reversal]
    return quote(reading, kept, words)
