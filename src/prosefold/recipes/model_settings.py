"""What a recipe's `[model]` table can say, for each kind of model."""

from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from prosefold.recipes.settings import Count, Fraction, Rate, Settings, Whole

Task = Literal["summary", "essay"]


class LeadSettings(Settings):
    task: ClassVar[Task] = "summary"
    kind: Literal["lead"]
    sentences: Count = 3


class SelectorSettings(Settings):
    task: ClassVar[Task] = "summary"
    kind: Literal["selector"]
    vocabulary: int = Field(default=16000, gt=4)
    embedding: Count = 64
    hidden: Count = 64
    rounds: Count = 2
    dropout: Rate = 0.1
    word_dropout: Rate = 0.05
    foreign_share: Rate = 0.04  # of training documents, read with every word unknown


class ArticleSettings(Settings):
    """What every word-by-word summarizer that is trained from nothing has."""

    task: ClassVar[Task] = "summary"
    vocabulary: int = Field(default=8000, gt=4)
    source_tokens: Count = 400
    target_tokens: Count = 100
    window: Literal["best", "opening"] = "best"
    embedding: Count = 128
    hidden: Count = 128

    @property
    def copies(self) -> bool:
        return True


class PointerGeneratorSettings(ArticleSettings):
    kind: Literal["pointer-generator"]


class CuePointerSettings(ArticleSettings):
    kind: Literal["cue-pointer"]
    dropout: Rate = 0.15
    word_dropout: Rate = 0.05


class AbsSettings(ArticleSettings):
    kind: Literal["abs"]
    common_words: Count = 2000  # always in the training softmax

    @property
    def copies(self) -> bool:
        return False


class DeepRlSettings(ArticleSettings):
    kind: Literal["deep-rl"]
    own_words: Fraction = 0.25  # of the decoder's inputs in training


class TopicSettings(Settings):
    """What every trained writer has."""

    task: ClassVar[Task] = "essay"
    vocabulary: int = Field(default=8000, gt=4)
    target_tokens: Count = 160
    embedding: Count = 128
    hidden: Count = 128
    hops: Whole = 5  # 0 leaves the graph out
    per_hop: Count = 40
    ranking: Literal["touches", "usage"] = "touches"  # of a hop's nodes
    tied: bool = True
    dropout: Rate = 0.3
    redraws: Whole = 0
    reshuffles: Fraction = 0  # of training rows, with their topics thinned and in another order

    @property
    def ranks_by_usage(self) -> bool:
        return self.ranking == "usage" and self.hops > 0

    @property
    def copies(self) -> bool:
        return False


class LatentSettings(TopicSettings):
    """TEGKE's parts."""

    latent: Count = 128
    latents: bool = True
    bounded: bool = True  # whether the teacher's variance is
    least_log_variance: float = -2
    student_share: Fraction = 0  # of training rows, decoded from the student's latents
    graph_layers: Count = 2

    @property
    def variance_bound(self) -> float | None:
        return self.least_log_variance if self.bounded else None


class TegkeSettings(LatentSettings):
    kind: Literal["tegke", "topic-writer"]

    @property
    def copies(self) -> bool:
        return self.kind == "topic-writer"


class TopicLstmSettings(TopicSettings):
    kind: Literal["tav", "tat", "mta"]
    hops: Literal[0] = 0
    slots: Count = 5  # the topics that MTA's budget tells apart
    even_budgets: bool = False  # MTA's start as equal parts of the essay, and move no embedding


class CtegSettings(TopicSettings):
    kind: Literal["cteg"]
    hops: Literal[1] = 1


class SctkgSettings(TopicSettings):
    kind: Literal["sctkg"]
    hops: Literal[1] = 1
    latent: Count = 64
    sentiment: Count = 32  # the width of a label's embedding


class BackboneSettings(Settings):
    """A pretrained model, and the LoRA adapter that is trained on it."""

    backbone: str = Field(min_length=1)  # a hub name or a folder
    rank: Count = 8

    @field_validator("backbone")
    @classmethod
    def _from_anywhere(cls, name: str) -> str:
        """A folder is kept by its whole path, so that the model opens from any directory."""
        folder = Path(name.removeprefix("hf:")).expanduser()
        return str(folder.resolve()) if folder.is_dir() else name.removeprefix("hf:")


class SummarizerLmSettings(BackboneSettings):
    task: ClassVar[Task] = "summary"
    kind: Literal["summarizer-lm"]
    source_tokens: Count = 512
    target_tokens: Count = 120


class WriterLmSettings(BackboneSettings, LatentSettings):
    kind: Literal["writer-lm"]


ModelSettings = (
    LeadSettings
    | SelectorSettings
    | PointerGeneratorSettings
    | CuePointerSettings
    | AbsSettings
    | DeepRlSettings
    | SummarizerLmSettings
    | TegkeSettings
    | TopicLstmSettings
    | CtegSettings
    | SctkgSettings
    | WriterLmSettings
)
