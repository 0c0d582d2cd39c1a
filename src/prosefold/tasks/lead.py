"""The baseline that quotes an article's first sentences."""

from pathlib import Path

from prosefold.models.folder import Config, save_model
from prosefold.recipes.model_settings import LeadSettings
from prosefold.tasks.quoting import lead
from prosefold.tasks.summarizer import Request, Summarizer
from prosefold.tasks.summary import Summary


class Lead(Summarizer):
    weights = 0

    def __init__(self, config: Config) -> None:
        assert isinstance(config.recipe.model, LeadSettings)
        self.config, self.search = config, config.search
        self.sentences = config.recipe.model.sentences

    def save(self, folder: str | Path) -> None:
        save_model(Path(folder), self.config, None)

    def _summarize_batch(self, texts: list[str], request: Request) -> list[Summary]:
        return [lead(text, self.sentences, request.words) for text in texts]
