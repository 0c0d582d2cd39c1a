"""What a recipe can say. docs/recipes.md explains each field."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from prosefold.errors import UserError

Count = Annotated[int, Field(gt=0)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
RewardName = Literal["discriminator", "rouge1", "rouge2", "rougeL", "splices"]
StageName = Annotated[str, Field(pattern=r"^[a-z0-9_-]+$")]  # it names a folder


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    message = "no such field" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{'.'.join(map(str, problem['loc']))}: {message}".removeprefix(": ")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **changes: object) -> Self:
        """A checked copy with new values. None leaves a field as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return self.model_validate(dict(self) | given)
        except ValidationError as error:
            raise UserError(first_problem(error)) from error


class LeadSettings(Settings):
    kind: Literal["lead"]
    sentences: Count = 3


class ArticleSettings(Settings):
    """What every trained summarizer has."""

    vocabulary: int = Field(default=8000, gt=4)
    source_tokens: Count = 400
    target_tokens: Count = 100
    window: Literal["best", "opening"] = "best"
    embedding: Count = 128
    hidden: Count = 128


class PointerGeneratorSettings(ArticleSettings):
    kind: Literal["pointer-generator"]


class CuePointerSettings(ArticleSettings):
    kind: Literal["cue-pointer"]
    dropout: float = Field(default=0.15, ge=0, lt=1)
    word_dropout: float = Field(default=0.05, ge=0, lt=1)


class EssaySettings(Settings):
    kind: Literal["tegke", "topic-writer"]
    vocabulary: int = Field(default=8000, gt=4)
    target_tokens: Count = 160
    embedding: Count = 128
    hidden: Count = 128  # of each encoder, in each direction
    latent: Count = 128  # the decoder has 2 * hidden + latent
    latents: bool = True
    least_log_variance: float = -2
    student_share: Fraction = 0  # of training rows, decoded from the student's latents
    hops: Whole = 5  # 0 leaves the graph out
    per_hop: Count = 40
    graph_layers: Count = 2
    tied: bool = True
    dropout: float = Field(default=0.3, ge=0, lt=1)
    redraws: Whole = 0

    @property
    def copies(self) -> bool:
        return self.kind == "topic-writer"


class SearchSettings(Settings):
    beam: int = Field(default=4, gt=0, le=64)
    temperature: Weight = 0  # above 0, sample instead
    candidates: int = Field(default=1, gt=0, le=256)  # samples to choose one essay from
    block_ngrams: Whole = 3
    min_tokens: Whole = 0
    max_tokens: Count = 120
    fit_lengths: bool = True
    grounded: bool = False
    opening_bonus: Weight = 0  # for summaries: added to the first sentence's salience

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


class Stage(Settings):
    """What every stage has: a budget, and how its generator is updated."""

    epochs: Weight = 0
    steps: Whole = 0  # the stage takes `epochs` passes or `steps` steps, whichever is more
    share: Weight = 1  # its part of a budget that is set for the whole run; 0 skips the stage
    checks: Count = 1  # validations, the last at its end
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


class DiscriminatorStage(Stage):
    objective: Literal["discriminator"]


class PolicyStage(Stage):
    objective: Literal["policy-gradient"]
    beta: Fraction = 0.9
    samples: Count = 1
    baseline: bool = False
    rewards: dict[RewardName, float]

    @model_validator(mode="after")
    def _check_baseline(self) -> Self:
        if self.baseline and self.samples < 2:
            raise ValueError("a baseline needs at least 2 samples")
        return self


class WassersteinStage(Stage):
    objective: Literal["wasserstein"]
    beta: Weight = 10
    penalty: Weight = 10
    critic_steps: Count = 5


ModelSettings = LeadSettings | PointerGeneratorSettings | CuePointerSettings | EssaySettings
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
    def writes_essays(self) -> bool:
        return isinstance(self.model, EssaySettings)

    @model_validator(mode="after")
    def _check_critic(self) -> Self:
        for name, stage in self.stages.items():
            rewarded = isinstance(stage, PolicyStage) and stage.rewards.get("discriminator")
            if (
                rewarded or isinstance(stage, DiscriminatorStage | WassersteinStage)
            ) and self.critic is None:
                raise ValueError(f"the stage {name} needs a [critic] table")
        return self
