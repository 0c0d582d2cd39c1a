"""Which column of a table holds what."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from prosefold.support.errors import UserError
from prosefold.support.notes import note


@dataclass(frozen=True)
class Role:
    """Two `names` in one table are ambiguous. Without any, the first of `fallbacks` serves."""

    what: str
    option: str
    names: tuple[str, ...]
    fallbacks: tuple[str, ...] = ()
    required: bool = True

    def named(self, column: str | None) -> Role:
        """This role, in the column that the user chose."""
        if column is None:
            return self
        return replace(self, names=(plain_name(column),), fallbacks=(), required=True)


ID = Role("id", "--id-column", ("id",), ("_id", "uid", "doc_id", "article_id"), required=False)
ARTICLE = Role(
    "article",
    "--source-column",
    ("article", "text", "document", "body", "content"),
    ("story", "input", "abstract", "full_text", "source", "src"),
)
SUMMARY = Role(
    "summary",
    "--target-column",
    ("highlights", "summary", "target", "reference"),
    ("abstract", "tgt", "output", "headline", "title"),
)
_GENERATED = ("generated", "generated_summary", "generated_text", "predicted", "candidate")
SUMMARY_OUTPUT = Role(
    "output",
    "--output-column",
    ("output", "prediction", "hypothesis"),
    (*_GENERATED, "summary", "decoded"),
)
TOPICS = Role("topics", "--source-column", ("topics", "topic", "keywords", "tags"), ("source",))
ESSAY = Role(
    "essay",
    "--target-column",
    ("essay", "story", "paragraph", "text"),
    ("target", "body", "content", "article"),
)
SENTIMENT = Role("sentiment", "another name", ("sentiment", "sentiments"), required=False)
ESSAY_OUTPUT = replace(SUMMARY_OUTPUT, fallbacks=(*_GENERATED, "essay", "story", "text"))


_ALL = ID, ARTICLE, SUMMARY, SUMMARY_OUTPUT, TOPICS, ESSAY, SENTIMENT


def plain_name(column: object) -> str:
    return " ".join(str(column).split()).casefold()


def known_names(cells: Iterable[object], roles: Sequence[Role]) -> int:
    """How many of these cells name a column that is looked for: a header has the most."""
    wanted = {name for role in roles for name in role.names + role.fallbacks}
    return len(wanted.intersection(map(plain_name, cells)))


def has_strangers(header: Sequence[str]) -> bool:
    """Whether a column has a name that no role knows, and so may be the one that was meant."""
    return any(name.strip() and not known_names([name], _ALL) for name in header)


def listed(header: Sequence[str]) -> str:
    return ", ".join(f"{' '.join(column.split()):.30}" for column in header[:20])


def find_columns(header: Sequence[str], roles: Sequence[Role], file: object) -> list[int | None]:
    """Each role's column, or None for an optional one that is absent."""
    names = [plain_name(column) for column in header]
    found: list[int | None] = []
    for role in roles:
        free = [(index, name) for index, name in enumerate(names) if index not in found]
        matches = [index for index, name in free if name in role.names]
        for fallback in role.fallbacks:
            matches = matches or [index for index, name in free if name == fallback]
        if len(matches) > 1:
            choices = " and ".join(header[index] for index in matches)
            raise UserError(
                f"{file}: {choices} could each be the {role.what}; rename one, or use {role.option}"
            )
        if not matches and role.required:
            raise UserError(
                f"{file} has no column {role.names[0]}; its columns are: {listed(header)}."
                f" Rename one, or use {role.option}"
            )
        found.append(matches[0] if matches else None)
    return found


def note_second_choices(
    header: Sequence[str], roles: Sequence[Role], columns: Sequence[int | None], file: object
) -> None:
    for role, column in zip(roles, columns, strict=True):
        if column is not None and plain_name(header[column]) not in role.names:
            name = header[column].strip()
            note(f"{file}: the column {name} is read as the {role.what}; {role.option} changes it")
