"""Times prosefold beside a plain baseline and its peers, and through each interface.

    python benchmarks/run.py [--device D] [--json] [--only SECTION...]

Run it on an otherwise idle Linux machine. docs/speed.md has the method and the current figures.
"""

import argparse
import json
import lzma
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import load
import opennmt
from measuring import HERE, measure

# The batch, and the ratios to reach on a CPU and on an H100. None marks no such workload.
PAPERS = [
    ("summary-train", 16, 2.5, 10), ("summary-train", 128, None, 6),
    ("summary-adversarial", 16, 2.5, 8),
    ("summary-decode", 1, 4, 6), ("summary-decode", 32, 4, None), ("summary-decode", 128, None, 5),
    ("essay-train", 32, 1.3, 8), ("essay-train", 128, None, 6),
    ("essay-adversarial", 32, 2.5, 6),
    ("essay-decode", 1, 1.5, 5), ("essay-decode", 32, 2, None), ("essay-decode", 128, None, 5),
]  # fmt: skip
PEER_ARTICLES = 8

Rows = Iterator[dict]


def row(work: str, ours: dict, peer: dict | None = None, target: float | None = None) -> dict:
    found = {"work": work, "seconds": ours["seconds"], "megabytes": ours.get("megabytes")}
    if "floor" in ours:
        found["times_the_floor"] = ours["seconds"] / ours["floor"]
    if peer:
        found |= {"peer_seconds": peer["seconds"], "peer_megabytes": peer.get("megabytes")}
        found |= {"ratio": peer["seconds"] / ours["seconds"], "target": target}
    return found


def job(name: str, *arguments: object) -> dict:
    return measure(HERE / "jobs.py", name, *arguments)


@cache
def baseline(shared: Path, name: str, batch: int, device: str) -> dict | None:
    plain = shared / "yardstick" / "plain.py"
    options = "--batch", batch, "--device", device, "--repeats", 5 if batch == 1 else 1
    return measure(plain, name, *options) if plain.exists() else None


def papers(options: argparse.Namespace) -> Rows:
    for name, batch, *targets in PAPERS:
        if target := targets[options.device != "cpu"]:
            plain = baseline(options.shared, name, batch, options.device)
            for precision in ["float32"] if name.endswith("decode") else ["auto", "float32"]:
                ours = measure(HERE / "papers.py", name, batch, precision, options.device)
                yield row(f"{name}, batch {batch}, {precision}", ours, plain, target)


def peers(options: argparse.Namespace) -> Rows:
    news, device = options.shared / "data" / "cnn-raw", options.device
    one, bart = (
        job("single", "summarizer", news, PEER_ARTICLES, device),
        job("bart", news, PEER_ARTICLES, device),
    )
    yield row("summarizer, one article, against bart-large-cnn", one, bart, 200)
    if find_spec("ctranslate2"):
        yield row(
            "... against t5-small in CTranslate2",
            one,
            job("ctranslate2_t5", news, PEER_ARTICLES),
            10,
        )
    many = job("together", "summarizer", news, 1000, device)
    yield row("summarizer, each of 1,000 articles, against bart-large-cnn", many, bart, 500)
    if options.opennmt:
        ours = measure(HERE / "papers.py", "summary-train", 16, "auto", "cpu")
        ours = {"seconds": ours["processor_seconds"], "megabytes": ours["megabytes"]}
        yield row(
            "pgc, processor time a step, against OpenNMT-py",
            ours,
            opennmt.step_cost(options.opennmt),
            2.5,
        )


def backbones(options: argparse.Namespace) -> Rows:
    data, device = options.shared / "data", options.device
    for count in (1, 16):
        both = (
            job("sixty_tokens", tool, data / "roc-titles", count, device)
            for tool in ("prosefold", "transformers")
        )
        yield row(f"writer-lm, each of {count}, against generate", *both, 1)
    for name in ("hf:google-t5/t5-small", "hf:facebook/bart-large-cnn"):
        yield row(
            f"{name}, one article", job("single", name, data / "cnn-raw", PEER_ARTICLES, device)
        )


def preparing(options: argparse.Namespace) -> Rows:
    data = options.shared / "data"
    yield row(
        "subgraphs for 27,000 topic sets",
        job("subgraphs", data / "graphs" / "conceptnet-en.tsv.xz", data / "roc-keywords"),
    )
    for time in ("first", "second"):
        yield row(f"reading and encoding cnndm, the {time} time", job("prepare", data / "cnndm"))
    plain = baseline(options.shared, "summary-train", 16, options.device)
    each = plain and {"seconds": plain["seconds"] / 16}
    yield row(
        "summarizer, first stage, each example",
        job("first_stage", data / "cnndm", options.device),
        each,
        18,
    )


def summarizing(options: argparse.Namespace) -> Rows:
    torch = best_of(3, "-c", "import torch")
    yield row(
        "--help, against importing torch", best_of(3, "-m", "prosefold", "--help"), torch, 1 / 0.3
    )
    one = best_of(3, "-m", "prosefold", "summarize", HERE.parent / "examples" / "article.txt")
    yield row("one article from a cold start, against importing torch", one, torch, 1 / 1.5)
    yield from command(options, "summarize", "summarizer", "cnn-raw", options.counts)
    news = options.shared / "data" / "cnn-raw"
    for times in (1, 10, 100):
        ours = job("single", "summarizer", news, 5, options.device, times)
        yield row(f"summarizer, one article {times} times the usual length", ours)


def writing(options: argparse.Namespace) -> Rows:
    yield row(
        "writer, one essay",
        job("single", "writer", options.shared / "data" / "roc-titles", 5, options.device),
    )
    yield from command(options, "write", "writer", "roc-titles", options.counts)
    yield from command(options, "write", "writer-lm", "roc-titles", options.counts[:2])


def command(
    options: argparse.Namespace, name: str, model: str, corpus: str, counts: list[int]
) -> Rows:
    for count in counts:
        given = (
            "--model",
            model,
            "--data",
            written(options, corpus, count),
            "--device",
            options.device,
        )
        yield row(
            f"{name} --model {model}, {count:,} rows", best_of(1, "-m", "prosefold", name, *given)
        )


def http(options: argparse.Namespace) -> Rows:
    rows, out = written(options, "cnn-raw", 2000), options.scratch / "summaries.jsonl"
    command = measure(
        "-m", "prosefold", "summarize", "--data", rows, "--out", out, "--device", options.device
    )
    articles, expected = (
        [json.loads(line)[name] for line in path.open()]
        for path, name in ((rows, "article"), (out, "summary"))
    )
    served = load.under_load(articles, options.device)
    yield row("HTTP, one article", {"seconds": served["alone"]})
    yield row("HTTP, 2,000 articles from 32 clients, against the command", served, command, 0.7) | {
        "errors": served["summaries"].count(None),
        "differing": sum(
            ours != theirs for ours, theirs in zip(served["summaries"], expected, strict=True)
        ),
        "megabytes_by_quarter": served["by_quarter"],
    }


def best_of(count: int, *arguments: object) -> dict:
    runs = (measure(*arguments, stderr=subprocess.DEVNULL) for _ in range(count))
    return min(runs, key=lambda run: run["seconds"])


def written(options: argparse.Namespace, corpus: str, count: int) -> Path:
    """A file of `count` test rows, which repeat if there are fewer."""
    path = options.scratch / f"{corpus}-{count}.jsonl"
    with lzma.open(options.shared / "data" / corpus / "test.jsonl.xz") as rows:
        filled = (line for line in rows if json.loads(line).get("article", "topics").strip())
        with path.open("wb") as file:
            file.writelines(islice(cycle(filled), count))
    return path


def described(found: dict) -> str:
    def shown(value: object) -> object:
        return (
            f"{value:.0f}"
            if isinstance(value, float) and value > 100
            else f"{value:.3g}"
            if isinstance(value, float)
            else value
        )

    facts = (
        f"{name} {shown(value)}"
        for name, value in found.items()
        if name != "work" and value is not None
    )
    short = "  SHORT OF THE TARGET" * (found.get("ratio", 1) < (found.get("target") or 0))
    return f"{found['work']}\n    {', '.join(facts)}{short}"


def main() -> None:
    sections = {
        s.__name__: s for s in (papers, peers, backbones, preparing, summarizing, writing, http)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--device", default="cpu")
    add("--json", action="store_true", help="print one JSON object a line")
    add("--only", nargs="+", choices=sections, default=list(sections))
    add(
        "--counts",
        nargs="+",
        type=int,
        default=[1, 100, 10_000],
        help="of inputs, for the commands",
    )
    add(
        "--shared",
        type=Path,
        default=HERE.parent.parent / "shared",
        help="has data/ and yardstick/",
    )
    add("--opennmt", metavar="PYTHON", help="of an environment that has OpenNMT-py")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        options.scratch, os.environ["PROSEFOLD_CACHE"] = Path(scratch), scratch
        for name in options.only:
            if name != "papers" and not (options.shared / "data").is_dir():
                print(f"skipping {name}: there are no corpora in {options.shared}", file=sys.stderr)
                continue
            for found in sections[name](options):
                print(json.dumps(found) if options.json else described(found), flush=True)


if __name__ == "__main__":
    main()
