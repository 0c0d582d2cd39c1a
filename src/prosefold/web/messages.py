"""The bodies of requests and answers, from which the OpenAPI schema is made."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from prosefold.documents.document import Block, Document, Kind
from prosefold.documents.reading import FileDocument
from prosefold.summarize.summary import Phrase
from prosefold.support.errors import UserError
from prosefold.support.limits import MOST_BEAM, MOST_SAMPLES, MOST_WORDS
from prosefold.write.essay import Node, Tie, Word

MOST_TEXTS = 1000
_COLDEST, _HOTTEST = 1e-30, 1e30  # well inside float32

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Options(Body):
    model: str | None = Field(None, description="One of /api/models; default: the task's first")
    words: int | None = Field(None, ge=1, le=MOST_WORDS, description="The most words to write")
    beam: int | None = Field(None, ge=1, le=MOST_BEAM)
    temperature: float | None = Field(None, ge=0, description="Above 0, sample instead")
    seed: int = 0

    @field_validator("temperature")
    @classmethod
    def _computable(cls, temperature: float | None) -> float | None:
        if temperature and not _COLDEST <= temperature <= _HOTTEST:
            raise ValueError("it is too extreme to compute with; 0.5 to 1.5 is usual")
        return temperature


class SummaryOptions(Options):
    sentences: int | None = Field(None, ge=1, le=MOST_WORDS, description="How many to give")

    def for_the_model(self) -> dict[str, Any]:
        return self.model_dump(include=SummaryOptions.model_fields.keys() - {"model"})


class SummarizeRequest(SummaryOptions):
    text: str = Field(pattern=r"\S")
    blocks: list[Annotated[tuple[int, int, Kind], Field(strict=False)]] | None = Field(
        None, fail_fast=True, description="As /api/document gives them, as are the next two"
    )
    pages: list[int] = Field([], fail_fast=True)
    format: str = Field("plain", max_length=40)

    def article(self) -> str | Document:
        if self.blocks is None:
            return self.text
        edges = [edge for start, end, _ in self.blocks for edge in (start, end)]
        for places in (edges, self.pages):
            if any(before > after for before, after in pairwise([0, *places, len(self.text)])):
                raise UserError("blocks and pages must lie in the text, in order")
        blocks = tuple(Block(*block) for block in self.blocks)
        return FileDocument(self.text, blocks, tuple(self.pages), format=self.format)


class BatchRequest(SummaryOptions):
    texts: list[str] = Field(max_length=MOST_TEXTS, fail_fast=True)


class File(Body):
    """These come in the address, as the body is the file."""

    name: str = Field(max_length=255, description="The file's name, whose ending tells its format")
    encoding: str | None = Field(None, max_length=40, description="If it is not Unicode")


class FileRequest(File, SummaryOptions):
    model_config = ConfigDict(strict=False)


class WriteRequest(Options):
    topics: list[str] | str
    samples: int = Field(1, ge=1, le=MOST_SAMPLES)
    sentiment: str | None = Field(None, max_length=1000)

    def for_the_model(self) -> dict[str, Any]:
        return self.model_dump(exclude={"model", "topics"})


class DocumentAnswer(BaseModel):
    text: str
    blocks: list[tuple[int, int, Kind]] = Field(description="Each one's start, end and kind")
    pages: list[int] = Field(description="Where each starts in the text")
    name: str
    format: str
    notes: list[str]


class SummaryAnswer(BaseModel):
    summary: str
    phrases: list[Phrase]
    notes: list[str]


class BatchAnswer(BaseModel):
    summaries: list[SummaryAnswer]


class FileAnswer(SummaryAnswer):
    text: str = Field(description="What the phrases' sources point into")


class EssayAnswer(BaseModel):
    essay: str
    topics: list[str]
    mentions: list[Tie]
    concepts: list[Tie]
    words: list[Word]
    graph: list[list[str]]
    nodes: list[Node]
    notes: list[str]


class WriteAnswer(EssayAnswer):
    """The first essay, and all of them."""

    essays: list[EssayAnswer]


class Place(Body):
    rater: Name
    position: int | None = Field(None, ge=0, description="Default: the first that is not rated")


class Rating(Place):
    item: str = Field(max_length=64)
    scores: dict[str, Annotated[int, Field(ge=1, le=5)]]
    saves: int = Field(0, description="As it came with the item")


class Problem(BaseModel):
    detail: str
