"""The bodies of requests and answers, from which the OpenAPI schema is made."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from prosefold.summarize.summary import Phrase
from prosefold.support.limits import MOST_BEAM, MOST_SAMPLES, MOST_WORDS
from prosefold.write.essay import Node, Word

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Options(Body):
    model: str | None = Field(None, description="One of /api/models; default: the task's first")
    words: int | None = Field(None, ge=1, le=MOST_WORDS, description="The most words to write")
    beam: int | None = Field(None, ge=1, le=MOST_BEAM)
    temperature: float | None = Field(None, ge=0, description="Above 0, sample instead")
    seed: int = 0


class SummarizeRequest(Options):
    text: str = Field(pattern=r"\S")


class WriteRequest(Options):
    topics: list[str] | str
    samples: int = Field(1, ge=1, le=MOST_SAMPLES)
    sentiment: str | None = Field(None, max_length=1000)


class SummaryAnswer(BaseModel):
    summary: str
    phrases: list[Phrase]
    notes: list[str]


class EssayAnswer(BaseModel):
    essay: str
    topics: list[str]
    words: list[Word]
    graph: list[list[str]]
    nodes: list[Node]
    notes: list[str]


class WriteAnswer(EssayAnswer):
    """The first essay, and all of them."""

    essays: list[EssayAnswer]


class Rater(Body):
    rater: Name


class Rating(Rater):
    item: str = Field(max_length=64)
    scores: dict[str, Annotated[int, Field(ge=1, le=5)]]


class Problem(BaseModel):
    detail: str
