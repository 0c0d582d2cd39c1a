"""Which column of a table holds what."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from prosefold.support.errors import UserError


@dataclass(frozen=True)
class Role:
    """Two `names` in one table are ambiguous. Without any, the first of `fallbacks` serves."""

    what: str
    option: str
    names: tuple[str, ...]
    fallbacks: tuple[str, ...] = ()
    required: bool = True

    def named(self, column: str | None) -> "Role":
        """This role, in the column that the user chose."""
        if column is None:
            return self
        return replace(self, names=(plain_name(column),), fallbacks=(), required=True)


ID = Role("id", "--id-column", ("id",), ("_id", "uid", "doc_id", "article_id"), required=False)
ARTICLE = Role(
    "article",
    "--source-column",
    ("article", "text", "document", "body", "content"),
    ("story", "input", "abstract", "source", "src"),
)
SUMMARY = Role(
    "summary",
    "--target-column",
    ("highlights", "summary", "target", "reference"),
    ("abstract", "tgt", "output", "headline", "title"),
)
SUMMARY_OUTPUT = Role(
    "output", "--output-column", ("output", "prediction", "hypothesis"), ("summary", "decoded")
)


TOPICS = Role("topics", "--source-column", ("topics", "topic", "keywords", "tags"), ("source",))
ESSAY = Role(
    "essay",
    "--target-column",
    ("essay", "story", "paragraph", "text"),
    ("target", "body", "content", "article"),
)
SENTIMENT = Role("sentiment", "another name", ("sentiment", "sentiments"), required=False)
ESSAY_OUTPUT = replace(SUMMARY_OUTPUT, fallbacks=("essay", "story", "text"))


def plain_name(column: object) -> str:
    return " ".join(str(column).split()).casefold()


def known_names(cells: Iterable[object], roles: Sequence[Role]) -> int:
    """How many of these cells name a column that is looked for: a header has the most."""
    wanted = {name for role in roles for name in role.names + role.fallbacks}
    return len(wanted.intersection(map(plain_name, cells)))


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
            listed = ", ".join(f"{' '.join(column.split()):.30}" for column in header[:20])
            raise UserError(
                f"{file} has no column {role.names[0]}; its columns are: {listed}."
                f" Rename one, or use {role.option}"
            )
        found.append(matches[0] if matches else None)
    return found
