"""The columns that each of the two tasks reads."""

from dataclasses import dataclass, replace
from pathlib import Path

from prosefold.corpus import columns
from prosefold.corpus.columns import ID, Role, plain_name
from prosefold.corpus.reading import read_table
from prosefold.corpus.splits import split_files


@dataclass(frozen=True)
class Layout:
    source: Role
    target: Role
    output: Role
    derives_source: bool = False  # training can do without it
    more: tuple[Role, ...] = ()  # that training reads

    def roles(
        self, id_column: str | None, source_column: str | None, target_column: str | None
    ) -> list[Role]:
        return [
            ID.named(id_column),
            self.source.named(source_column),
            self.target.named(target_column),
        ]

    def for_training(self, source_column: str | None, target_column: str | None) -> list[Role]:
        source = replace(self.source, required=not self.derives_source)
        return [*replace(self, source=source).roles(None, source_column, target_column), *self.more]


SUMMARIES = Layout(columns.ARTICLE, columns.SUMMARY, columns.SUMMARY_OUTPUT)
ESSAYS = Layout(columns.TOPICS, columns.ESSAY, columns.ESSAY_OUTPUT, True, (columns.SENTIMENT,))


LAYOUTS = {"summary": SUMMARIES, "essay": ESSAYS}


def layout_of(data: Path) -> Layout:
    """Essays, if the test data has topics and no summaries."""
    roles = ID, SUMMARIES.source, SUMMARIES.target, ESSAYS.source, ESSAYS.target
    names = set(map(plain_name, read_table(split_files(data, "test")[0], roles).header))
    has_topics = not names.isdisjoint(ESSAYS.source.names)
    return ESSAYS if has_topics and names.isdisjoint(SUMMARIES.target.names) else SUMMARIES
