"""What a recipe can say. docs/recipes.md explains each field."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from prosefold.recipes.model_settings import ArticleSettings, ModelSettings, Task
from prosefold.recipes.settings import Count, Fraction, Positive, Settings, Weight, Whole
from prosefold.support.limits import MOST_BEAM

RewardName = Literal["discriminator", "rouge1", "rouge2", "rougeL", "splices"]
StageName = Annotated[str, Field(pattern=r"^[a-z0-9_-]+$")]  # it names a folder


class SearchSettings(Settings):
    beam: int = Field(default=4, gt=0, le=MOST_BEAM)
    temperature: Weight = 0  # above 0, sample instead
    noise: Weight = 0  # Gumbel noise in a beam's scores, so that each seed finds another text
    candidates: int = Field(default=1, gt=0, le=256)  # samples to choose one essay from
    block_ngrams: Whole = 3
    repeat_penalty: Weight = 0  # on writing a pair of tokens again
    min_tokens: Whole = 0
    max_tokens: Count = 120
    fit_lengths: bool = True
    grounded: bool = False
    article_order: bool = True  # for summaries: sort the sentences by their place in the article
    opening_bonus: Weight = 0  # for summaries: added to the first sentence's salience
    steering: Weight = 0  # for writer-lm: how fast unused topics gain on other words

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.min_tokens > self.max_tokens:
            raise ValueError("min_tokens is above max_tokens")
        return self


class CriticSettings(Settings):
    embedding: Count = 128
    filters: Count = 128
    widths: tuple[Count, ...] = Field(default=(3, 4, 5), min_length=1)
    learning_rate: Positive = 1e-3
    labels: Literal["real", "topics"] = "real"
    reads_article: bool = False


class Stage(Settings):
    """What every stage has: a budget, and how its generator is updated."""

    epochs: Weight = 0
    steps: Whole = 0  # the stage takes `epochs` passes or `steps` steps, whichever is more
    share: Weight = 1  # its part of a budget that is set for the whole run; 0 skips the stage
    checks: Count = 1  # validations, the last at its end
    kept: bool = False  # its weights replace the best so far, whatever validation says
    batch: Count = 32
    optimizer: Literal["adamw", "adagrad"] = "adamw"
    learning_rate: Positive = 1e-3
    weight_decay: Weight = 0
    warmup: Whole = 0
    decay: Fraction = 0  # the last part of the stage, over which the rate falls to 0
    clip: Positive = 1
    dropout: bool = True
    losses: dict[str, Weight] = {}
    frozen: tuple[str, ...] = ()
    told_length: Fraction = 0


class LikelihoodStage(Stage):
    objective: Literal["likelihood"]
    teacher: bool = True  # false: under the student's latents, as in a reward stage
    updates: Count = 1  # on each batch


class DiscriminatorStage(Stage):
    objective: Literal["discriminator"]
    temperature: Positive = 1  # of its samples


class PolicyStage(Stage):
    objective: Literal["policy-gradient"]
    beta: Fraction = 0.9
    samples: Count = 1
    temperature: Positive = 1
    baseline: bool | Literal["greedy"] = False  # true: the mean of an input's samples
    alternate: bool = False  # a step on each loss in turn, instead of one on their mix
    rollouts: Whole = 0
    rollout_every: Count = 1
    rewards: dict[RewardName, float]

    @model_validator(mode="after")
    def _check_baseline(self) -> Self:
        if self.baseline is True and self.samples < 2:
            raise ValueError("a baseline needs at least 2 samples")
        if self.rollouts and self.samples > 1:
            raise ValueError("rollouts continue one sample an input")
        return self


class WassersteinStage(Stage):
    objective: Literal["wasserstein"]
    beta: Weight = 10
    penalty: Weight = 10
    critic_steps: Count = 5


AnyStage = LikelihoodStage | DiscriminatorStage | PolicyStage | WassersteinStage


class Recipe(Settings):
    name: str
    description: str = ""
    model: ModelSettings = Field(discriminator="kind")
    search: SearchSettings = SearchSettings()
    critic: CriticSettings | None = None
    stages: dict[StageName, Annotated[AnyStage, Field(discriminator="objective")]] = {}
    validation_size: Count = 500
    precision: Literal["auto", "float32"] = "auto"
    storage: Literal["float32", "float16"] = "float32"

    @property
    def task(self) -> Task:
        return self.model.task

    @property
    def writes_essays(self) -> bool:
        return self.task == "essay"

    @model_validator(mode="before")
    @classmethod
    def _migrate_name(cls, stored: Any) -> Any:
        """Release 0.2 stored the rewriter under the name `summarizer`."""
        match stored:
            case {"name": "summarizer", "model": {"kind": "cue-pointer"}}:
                return stored | {"name": "rewriter"}
        return stored

    @model_validator(mode="after")
    def _check_critic(self) -> Self:
        for name, stage in self.stages.items():
            rewarded = isinstance(stage, PolicyStage) and stage.rewards.get("discriminator")
            if (
                rewarded or isinstance(stage, DiscriminatorStage | WassersteinStage)
            ) and self.critic is None:
                raise ValueError(f"the stage {name} needs a [critic] table")
            if isinstance(stage, WassersteinStage) and self.critic and self.critic.labels != "real":
                raise ValueError(f'the stage {name} needs a critic with labels = "real"')
        if self.critic and self.critic.labels == "topics" and not self.writes_essays:
            raise ValueError("a summarizer's critic has no topics to label")
        if self.critic and self.critic.reads_article:
            if not isinstance(self.model, ArticleSettings):
                raise ValueError("only a word-by-word summarizer's critic can read the article")
            if any(isinstance(stage, WassersteinStage) for stage in self.stages.values()):
                raise ValueError("a Wasserstein critic cannot read the article")
        return self
