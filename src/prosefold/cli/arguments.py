"""The commands' options. Each is named as the API's argument is."""

import tomllib
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from prosefold.cli import commands, graph_commands

_DATA = "a file, or a folder of train.*, validation.* and test.*"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def build_parser() -> ArgumentParser:
    about = "Fold articles into summaries, and unfold topics into essays."
    parser = _Parser(prog="prosefold", description=about)
    top = parser.add_subparsers(required=True, metavar="COMMAND")
    _summarize(
        _command(top, commands.summarize, "summarize files, standard input or a table's rows")
    )
    _write(_command(top, commands.write, "write a paragraph on some topics"))
    _train(_command(top, commands.train, "train a model; the same command resumes a stopped run"))
    _evaluate(_command(top, commands.evaluate, "score a model, or any tool's outputs"))
    _compare(_command(top, commands.compare, "train and score several systems, for one table"))
    _serve(_command(top, commands.serve, "start the web page and the HTTP API, on this machine"))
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
    return parser


def _write(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("topics", nargs="*", metavar="TOPIC", help="a word, or a phrase in quotes")
    add("--model", default="writer-lm", help="a name or a folder (default: %(default)s)")
    add("--samples", type=int, default=1, metavar="N", help="essays for each set of topics")
    add("--sentiment", metavar="LABEL", help="for sctkg: a label, or one a sentence with commas")
    _batch_options(parser)
    _search_options(parser)
    _shared_options(parser, "id", "source")


def _serve(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model", dest="models", action="append", default=[], metavar="MODEL",
        help="a name or a folder; may be repeated (default: the bundled ones)",
    )  # fmt: skip
    add("--port", type=int, default=8000, help="0 takes a free one (default: %(default)s)")
    add("--rate", type=Path, metavar="FOLDER", help="a comparison, whose outputs people can rate")
    _shared_options(parser)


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
    add("--epochs", type=float, help="passes over the data in each recipe's first stage")
    add("--later-epochs", type=float, metavar="EPOCHS", help="and in each later stage")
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
    _shared_options(parser, "source", "target")


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", required=True, metavar="PATH", help="references: a file, or a folder's test.*")
    scored = parser.add_mutually_exclusive_group(required=True)
    scored.add_argument("--model", help="a name or a folder")
    scored.add_argument("--outputs", metavar="FILE", help="a table of outputs, or one a line")
    add("--limit", type=int, metavar="N", help="score only the first N rows")
    add("--task", choices=["summary", "essay"], help="if the columns' names do not tell")
    add("--json", dest="as_json", action="store_true", help="print one JSON object")
    _search_options(parser)
    _shared_options(parser, "id", "source", "target", "output")


def _batch_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="PATH", help="rows of inputs: a file, or a folder's test.*")
    add("--out", type=Path, metavar="FILE", help="write rows to a .jsonl, .csv or .tsv file")
    add("--format", choices=["text", "json"], default="text", help="json adds each word's origin")


def _search_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--words", type=int, metavar="N", help="write at most N words, and close to it")
    add("--beam", type=int, metavar="N", help="the width of the search; 1 is greedy")
    add("--temperature", type=float, metavar="T", help="above 0, sample instead")
    add("--seed", type=int, default=0, help="one seed gives one text")


def _shared_options(parser: ArgumentParser, *columns: str) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda, cuda:1, ...")
    for column in columns:
        parser.add_argument(f"--{column}-column", metavar="NAME", help="if it has no usual name")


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
