"""Each command from start to end, on few rows and on many."""

import json
import lzma
import subprocess
from argparse import Namespace
from itertools import cycle, islice
from pathlib import Path

import load
from measuring import HERE, Rows, job, measure, row

MOST_ON_A_BACKBONE = 1000  # rows; ten times as many take most of an hour


def summarizing(options: Namespace) -> Rows:
    torch, article = best_of(7, "-c", "import torch"), HERE.parent / "examples" / "article.txt"
    usage = best_of(7, "-m", "prosefold", "--help")
    yield row("--help, against importing torch", usage, torch, 1 / 0.3)
    one = best_of(7, "-m", "prosefold", "summarize", article)
    yield row("one article from a cold start, against importing torch", one, torch, 1 / 1.5)
    for count in options.counts:
        yield decoding(options, "summarize", "summarizer", "cnn-raw", count)
    news = options.shared / "data" / "cnn-raw"
    for times in (1, 10, 100):
        ours = job("single", "summarizer", news, 5, options.device, times)
        yield row(f"summarizer, one article {times} times the usual length", ours)


def writing(options: Namespace) -> Rows:
    titles = options.shared / "data" / "roc-titles"
    yield row("writer, one essay", job("single", "writer", titles, 5, options.device))
    for count in options.counts:
        yield decoding(options, "write", "writer", "roc-titles", count)
    for count in sorted({min(count, MOST_ON_A_BACKBONE) for count in options.counts}):
        yield decoding(options, "write", "writer-lm", "roc-titles", count)


def scoring(options: Namespace) -> Rows:
    """The references stand in for a tool's outputs, so no model runs."""
    for count in options.counts:
        news, stories = written(options, "cnndm", count), written(options, "roc-titles", count)
        summaries, essays = as_outputs(news, "highlights"), as_outputs(stories, "essay")
        yield command("evaluate", "summaries", count, "--data", news, "--outputs", summaries)
        yield command("evaluate", "essays", count, "--data", stories, "--outputs", essays)
        given = "--outputs", f"given={summaries}", "--out", f"{news.parent}-table"
        yield command("compare", "summaries", count, "--data", news.parent, *given)


def training(options: Namespace) -> Rows:
    """One epoch, with its validation and tuning."""
    for recipe, corpus in (("summarizer", "cnndm"), ("writer", "roc-titles")):
        for count in (max(2, count) for count in options.counts):  # one is for validation
            rows = written(options, corpus, count, "train")
            given = recipe, "--data", rows, "--out", f"{rows.parent}-run", "--epochs", 1
            yield command("train", recipe, count, *given, "--device", options.device)
    for count in options.counts:
        edges = options.scratch / f"{count}.tsv"
        with lzma.open(options.shared / "data" / "graphs" / "conceptnet-en.tsv.xz") as lines:
            edges.write_bytes(b"".join(islice(lines, count)))
        yield command(
            "graph build", "ConceptNet", count, edges, "--out", edges.with_suffix(".graph")
        )


def http(options: Namespace) -> Rows:
    rows, out = (
        written(options, "cnn-raw", max(options.counts)),
        options.scratch / "summaries.jsonl",
    )
    given = "--data", rows, "--out", out, "--device", options.device
    by_command = measure("-m", "prosefold", "summarize", *given)
    articles, expected = (
        [json.loads(line)[name] for line in path.open()]
        for path, name in ((rows, "article"), (out, "summary"))
    )
    served = load.under_load(articles, options.device)
    yield row("HTTP, one article", {"seconds": served["alone"]})
    work = f"HTTP, {len(articles):,} articles from 32 clients, against the command"
    yield row(work, served, by_command, 0.7) | {
        "errors": served["summaries"].count(None),
        "differing": sum(a != b for a, b in zip(served["summaries"], expected, strict=True)),
        "megabytes_by_quarter": served["by_quarter"],
    }
    for name, seconds in load.beside_essays(articles, options.device).items():
        yield row(f"HTTP, beside 1,000 essays: {name}", {"seconds": seconds})


def decoding(options: Namespace, name: str, model: str, corpus: str, count: int) -> dict:
    given = "--model", model, "--data", written(options, corpus, count), "--device", options.device
    return command(name, model, count, *given)


def command(name: str, note: str, count: int, *arguments: object) -> dict:
    found = best_of(1, "-m", "prosefold", *name.split(), *arguments)
    return row(f"{name}, {note}, {count:,} rows", found)


def best_of(count: int, *arguments: object, **options: object) -> dict:
    runs = (measure(*arguments, stderr=subprocess.DEVNULL, **options) for _ in range(count))
    return min(runs, key=lambda run: run["seconds"])


def written(options: Namespace, corpus: str, count: int, split: str = "test") -> Path:
    """A file of `count` rows, in a folder of its own. They repeat if there are fewer."""
    path = options.scratch / f"{corpus}-{split}-{count}" / "test.jsonl"
    path.parent.mkdir(exist_ok=True)
    with lzma.open(options.shared / "data" / corpus / f"{split}.jsonl.xz") as rows:
        filled = (line for line in rows if json.loads(line).get("article", "topics").strip())
        with path.open("wb") as file:
            file.writelines(islice(cycle(filled), count))
    return path


def as_outputs(rows: Path, column: str) -> Path:
    path = rows.with_name("outputs.jsonl")
    with rows.open() as given, path.open("w") as file:
        file.writelines(json.dumps({"output": json.loads(line)[column]}) + "\n" for line in given)
    return path
