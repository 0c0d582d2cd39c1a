"""The commands' options. Each is named as the API's argument is."""

import tomllib
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from prosefold import __version__
from prosefold.cli import commands, graph_commands, serve, summarize, write
from prosefold.cli.options import search_options, shared_options

_DATA = "a file, or a folder of train.*, validation.* and test.*"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def build_parser() -> ArgumentParser:
    about = "Fold documents into summaries, and unfold topics into essays."
    parser = _Parser(prog="prosefold", description=about)
    parser.add_argument("--version", action="version", version=f"prosefold {__version__}")
    top = parser.add_subparsers(required=True, metavar="COMMAND")
    summarize.add_options(
        _command(top, summarize.summarize, "summarize files, standard input or a table's rows")
    )
    write.add_options(_command(top, write.write, "write an essay on some topics"))
    _train(_command(top, commands.train, "train a model; the same command resumes a stopped run"))
    _evaluate(_command(top, commands.evaluate, "score a model, or any tool's outputs"))
    _compare(_command(top, commands.compare, "train and score several systems, for one table"))
    serve.add_options(_command(top, serve.serve, "start the web page and the HTTP API"))
    graph = top.add_parser("graph", help="build or show a knowledge graph")
    of_graph = graph.add_subparsers(required=True, metavar="COMMAND")
    _build(_command(of_graph, graph_commands.build, "store a graph so that it opens at once"))
    _show(_command(of_graph, graph_commands.show, "print or draw the graph around some topics"))
    _command(top, commands.recipes, "list the recipes, or print one").add_argument(
        "name", nargs="?"
    )
    return parser


def _command(group: Any, run: Callable[..., None], about: str) -> ArgumentParser:
    parser = group.add_parser(run.__name__, help=about, description=about, allow_abbrev=False)
    parser.set_defaults(command=run)
    if run.__name__ not in ("serve", "recipes"):
        about = "of files that are not Unicode, as in cp1252; default: a guess"
        parser.add_argument("--encoding", metavar="NAME", help=about)
    return parser


def _build(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "edges", type=Path, help="ConceptNet 5's dump, or a table of head, relation, tail[, weight]"
    )
    add("--language", default="en", help="such as en or zh (default: %(default)s)")
    add("--out", type=Path, required=True, metavar="FILE")


def _show(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("topics", nargs="+", metavar="TOPIC")
    add("--graph", default="writer", help="a store, an edge file or a model (default: %(default)s)")
    add("--hops", type=int, default=2, choices=range(1, 6), help="default: %(default)s")
    add("--per-hop", type=int, default=10, metavar="N", help="nodes (default: %(default)s)")
    add("--image", type=Path, metavar="FILE", help="draw it to a .png, .svg or .pdf file")


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", help="a name from `prosefold recipes`, or a TOML file")
    add("--data", required=True, nargs="+", action="extend", metavar="PATH", help=_DATA)
    add("--out", required=True, metavar="FOLDER", help="for the model, its log and checkpoint")
    add("--minutes", type=float, help="the most time for the whole run")
    add("--steps", type=int, help="steps in all stages together")
    add("--epochs", type=float, help="passes over the data in all stages together")
    add("--from", dest="from_model", metavar="MODEL", help="fine-tune this model")
    add("--seed", type=int, default=0)
    _training_options(parser)


def _compare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("systems", nargs="*", metavar="RECIPE", help="to train; or a model's folder, or hf:NAME")
    add("--data", required=True, metavar="PATH", help=_DATA)
    add("--out", required=True, metavar="FOLDER", help="for the runs, tables and report")
    add(
        "--model", dest="models", action="append", default=[], metavar="MODEL",
        help="add a row for a bundled model, a folder or hf:NAME, as it is",
    )  # fmt: skip
    add("--seeds", type=int, default=1, metavar="N", help="train each recipe N times")
    add("--pretrain-once", action="store_true", help="the seeds repeat only the reward stages")
    add("--epochs", type=float, help="passes over the data in each recipe's first stage")
    add("--later-epochs", type=float, metavar="EPOCHS", help="and in each later stage")
    add("--jobs", type=int, default=1, metavar="N", help="train N runs at once, each on one core")
    add("--control", action="store_true", help="also spend the later stages on likelihood")
    add("--sample", type=int, metavar="N", help="score N test rows, drawn at random")
    add(
        "--outputs", type=_pair, action="append", default=[],
        metavar="NAME=FILE", help="add a row for another tool's outputs",
    )  # fmt: skip
    _training_options(parser)


def _training_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--graph", help="for essays: a store or an edge file; default: derived from the data")
    add("--vectors", help="word2vec or GloVe text to start the embeddings from")
    add("--size", choices=["small", "paper"], default="small", help="default: %(default)s")
    add(
        "--set", dest="settings", type=_setting, action="append", default=[],
        metavar="FIELD=VALUE", help="change a field of the recipe, as in model.hidden=64",
    )  # fmt: skip
    add("--quiet", action="store_true", help="show no progress")
    shared_options(parser, "source", "target")


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", required=True, metavar="PATH", help="references: a file, or a folder's test.*")
    scored = parser.add_mutually_exclusive_group(required=True)
    scored.add_argument("--model", help="a name or a folder")
    scored.add_argument("--outputs", metavar="FILE", help="a table of outputs, or one a line")
    add("--limit", type=int, metavar="N", help="score only the first N rows")
    add("--task", choices=["summary", "essay"], help="if the columns' names do not tell")
    add(
        "--judge", nargs="?", const=True, default=False, metavar="MODEL",
        help="count unsupported sentences, by an entailment model (default: a download of 290 MB)",
    )  # fmt: skip
    add("--json", dest="as_json", action="store_true", help="print one JSON object")
    search_options(parser)
    shared_options(parser, "id", "source", "target", "output")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise ArgumentTypeError(f"{text} is not NAME=VALUE")
    return name.strip(), value


def _setting(text: str) -> tuple[str, object]:
    """The value is read as TOML; a bare word is a string."""
    field, value = _pair(text)
    try:
        return field, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return field, value
