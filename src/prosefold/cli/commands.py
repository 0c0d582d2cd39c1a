"""What each command does with its options."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prosefold import api
from prosefold.corpus.columns import ARTICLE, ID, TOPICS
from prosefold.corpus.example import Example
from prosefold.corpus.outputs import json_line, write_rows
from prosefold.corpus.reading import READERS, format_of
from prosefold.corpus.splits import read_split
from prosefold.corpus.topics import parse_topics
from prosefold.errors import UserError
from prosefold.files import decode, read_text


def summarize(
    files: list[Path],
    data: Path | None,
    out: Path | None,
    format: str,
    model: str,
    device: str,
    id_column: str | None,
    source_column: str | None,
    **options: Any,
) -> None:
    if data and files:
        raise UserError("give either files or --data, not both")
    _protect_inputs(out, [data] if data else files)
    if data:
        examples = read_split(data, "test", [ID.named(id_column), ARTICLE.named(source_column)])
    else:
        examples = [_article(path) for path in files or [Path("-")]]
    results = _load(model, device, essays=False).stream((e.source for e in examples), **options)
    rows = _rows(examples, results, "summary", detailed=format == "json")
    _deliver(rows, "summary", out, as_rows=bool(data) or format == "json", titled=len(examples) > 1)


def write(
    topics: list[str],
    data: Path | None,
    out: Path | None,
    format: str,
    model: str,
    device: str,
    id_column: str | None,
    source_column: str | None,
    samples: int,
    **options: Any,
) -> None:
    from prosefold.tasks.writer import check_samples

    check_samples(samples)
    typed = parse_topics("\n".join(topics), spaces_separate=False)
    if bool(data) == bool(typed):
        raise UserError("give either topics, as in `prosefold write dog beach`, or --data")
    if data:
        _protect_inputs(out, [data])
        examples = read_split(data, "test", [ID.named(id_column), TOPICS.named(source_column)])
    else:
        examples = [Example(1, "\n".join(typed))]
    examples = [example for example in examples for _ in range(samples)]
    results = _load(model, device, essays=True).stream((e.source for e in examples), **options)
    rows = _rows(examples, results, "essay", detailed=format == "json")
    _deliver(rows, "essay", out, as_rows=bool(data) or format == "json", titled=False)


def train(settings: list[tuple[str, object]], **options: Any) -> None:
    api.train(settings=dict(settings), **options)


def evaluate(as_json: bool, **options: Any) -> None:
    evaluation = api.evaluate(**options)
    print(json.dumps(evaluation.to_dict()) if as_json else evaluation)


def recipes(name: str | None) -> None:
    from prosefold.recipes import built_in, load_recipe, recipe_path

    if name:
        print(read_text(recipe_path(name)), end="")
        return
    for known in built_in():
        print(f"{known:<20}{load_recipe(known).description}")


def _load(name: str, device: str, essays: bool) -> Any:
    model = api.load(name, device=device)
    if model.config.recipe.writes_essays != essays:
        its_command = "summarize" if essays else "write"
        raise UserError(f"the model {name} is for the other task; use `prosefold {its_command}`")
    return model


def _deliver(
    rows: Iterator[dict[str, Any]], field: str, out: Path | None, as_rows: bool, titled: bool
) -> None:
    if out:
        write_rows(out, rows)
    elif as_rows:
        sys.stdout.writelines(map(json_line, rows))
    else:
        for number, row in enumerate(rows):
            print("\n" * bool(number) + f"==> {row['id']} <==\n" * titled + row[field])


def _article(path: Path) -> Example:
    name = "standard input" if str(path) == "-" else str(path)
    if format_of(path) == ".story":
        text = read_split(path, "test", [ID, ARTICLE])[0].source
    elif path.is_dir() or format_of(path) in READERS.keys() - {".txt"}:
        raise UserError(f"{path} is not a plain article; to summarize its rows, use --data {path}")
    elif str(path) != "-":
        text = read_text(path)
    elif sys.stdin.isatty():
        raise UserError("give an article: a file's name, --data, or text on standard input")
    else:
        text = decode(sys.stdin.buffer.read(), name)
    if not text.strip():
        raise UserError(f"{name} is empty; give it an article")
    return Example(str(path), text)


def _protect_inputs(out: Path | None, inputs: Sequence[Path]) -> None:
    if out is None or not out.exists():
        return
    for path in filter(Path.exists, inputs):
        if out.samefile(path) or out.resolve().is_relative_to(path.resolve()):
            raise UserError(f"--out would replace the input {out}; choose another name")


def _rows(
    examples: Sequence[Example], results: Iterator[Any], field: str, detailed: bool
) -> Iterator[dict[str, Any]]:
    """One row for each input. The results' notes follow on standard error, each once."""
    notes: Counter[str] = Counter()
    for example, result in zip(examples, results, strict=True):
        notes.update(result.notes if example.source else ["a blank input gives a blank output"])
        yield {"id": example.id, **(result.to_dict() if detailed else {field: str(result)})}
    for note, count in notes.items():
        share = f" ({count:,} of {len(examples):,} inputs)" if len(examples) > 1 else ""
        print(f"prosefold: {note}{share}", file=sys.stderr)
