"""The baseline that quotes an article's first sentences."""

from pathlib import Path

from prosefold.documents.document import Document
from prosefold.recipes.model_settings import LeadSettings
from prosefold.runtime.folder import Config, save_config
from prosefold.summarize.quoting import lead
from prosefold.summarize.summarizer import Request
from prosefold.summarize.summary import Summary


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
        texts = [document.text for document in documents]
        return [lead(text, request.sentences or self.sentences, request.words) for text in texts]
