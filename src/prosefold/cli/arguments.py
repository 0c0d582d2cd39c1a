"""The commands' options. Each is named as the API's argument is."""

import tomllib
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from prosefold.cli import commands

_DATA = "a file, or a folder of train.*, validation.* and test.*"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="prosefold", description="Fold articles into summaries.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[..., None], about: str) -> ArgumentParser:
        added = subparsers.add_parser(
            run.__name__, help=about, description=about, allow_abbrev=False
        )
        added.set_defaults(command=run)
        return added

    _summarize(command(commands.summarize, "summarize files, standard input or a table's rows"))
    _train(command(commands.train, "train a model; the same command resumes a stopped run"))
    _evaluate(command(commands.evaluate, "score a model, or any tool's outputs"))
    recipes = command(commands.recipes, "list the recipes, or print one")
    recipes.add_argument("name", nargs="?")
    return parser


def _summarize(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="an article; default: standard input")
    add("--model", default="summarizer", help="a name or a folder (default: %(default)s)")
    _batch_options(parser)
    _search_options(parser)
    _shared_options(parser, "id", "source")


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", help="a name from `prosefold recipes`, or a TOML file")
    add("--data", required=True, nargs="+", action="extend", metavar="PATH", help=_DATA)
    add("--out", required=True, metavar="FOLDER", help="for the model, its log and checkpoint")
    add("--minutes", type=float, help="the most time for the whole run")
    add("--steps", type=int, help="steps in all stages together")
    add("--epochs", type=float, help="passes over the data in all stages together")
    add("--from", dest="from_model", metavar="MODEL", help="fine-tune this model")
    add("--size", choices=["small", "paper"], default="small", help="default: %(default)s")
    add(
        "--set", dest="settings", type=_setting, action="append", default=[],
        metavar="FIELD=VALUE", help="change a field of the recipe, as in model.hidden=64",
    )  # fmt: skip
    add("--seed", type=int, default=0)
    add("--quiet", action="store_true", help="show no progress")
    _shared_options(parser, "source", "target")


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", required=True, metavar="PATH", help="references: a file, or a folder's test.*")
    scored = parser.add_mutually_exclusive_group(required=True)
    scored.add_argument("--model", help="a name or a folder")
    scored.add_argument("--outputs", metavar="FILE", help="a table of outputs, or one a line")
    add("--limit", type=int, metavar="N", help="score only the first N rows")
    add("--json", dest="as_json", action="store_true", help="print one JSON object")
    _search_options(parser)
    _shared_options(parser, "id", "source", "target", "output")


def _batch_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="PATH", help="rows of inputs: a file, or a folder's test.*")
    add("--out", type=Path, metavar="FILE", help="write rows to a .jsonl, .csv or .tsv file")
    add("--format", choices=["text", "json"], default="text", help="json adds each phrase's origin")


def _search_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--words", type=int, metavar="N", help="write at most N words, and close to it")
    add("--beam", type=int, metavar="N", help="the width of the search; 1 is greedy")
    add("--temperature", type=float, metavar="T", help="above 0, sample instead")
    add("--seed", type=int, default=0, help="for sampling")


def _shared_options(parser: ArgumentParser, *columns: str) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda, cuda:1, ...")
    for column in columns:
        parser.add_argument(f"--{column}-column", metavar="NAME", help="if it has no usual name")


def _setting(text: str) -> tuple[str, object]:
    """The value is read as TOML; a bare word is a string."""
    field, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text} is not FIELD=VALUE")
    try:
        return field.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return field.strip(), value
