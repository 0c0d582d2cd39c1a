"""Times prosefold beside a plain baseline and its peers, and through each interface.

    python benchmarks/run.py [--device D] [--json] [--only SECTION...]

Run it on an otherwise idle Linux machine. docs/speed.md has the method and the current figures.
"""

import argparse
import json
import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import opennmt
from commands import http, scoring, summarizing, training, writing
from measuring import HERE, Rows, job, measure, row
from summarizer import summarizer

# The batch, and the ratios to reach on a CPU and on an H100. None marks no such workload.
PAPERS = [
    ("summary-train", 16, 3, 10), ("summary-train", 128, None, 6),
    ("summary-adversarial", 16, 3, 8),
    ("summary-decode", 1, 3.5, 6), ("summary-decode", 32, 4, None),
    ("summary-decode", 128, None, 5),
    ("essay-train", 32, 3, 8), ("essay-train", 128, None, 6),
    ("essay-adversarial", 32, 3, 6),
    ("essay-decode", 1, 1.5, 5), ("essay-decode", 32, 2, None), ("essay-decode", 128, None, 5),
]  # fmt: skip
PEER_ARTICLES = 8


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
    one = job("single", "rewriter", news, PEER_ARTICLES, device)
    peer = find_spec("ctranslate2") and job("ctranslate2_t5", news, PEER_ARTICLES)
    yield row("rewriter, one article, against t5-small in CTranslate2", one, peer)
    yield row("rewriter, each of 1,000 articles", job("together", "rewriter", news, 1000, device))
    if options.opennmt:
        ours = measure(HERE / "papers.py", "summary-train", 16, "auto", "cpu")
        ours = {"seconds": ours["processor_seconds"], "megabytes": ours["megabytes"]}
        yield row(
            "pgc, processor time a step, against OpenNMT-py",
            ours,
            opennmt.step_cost(options.opennmt),
            3,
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
        "rewriter, first stage, each example",
        job("first_stage", data / "cnndm", options.device),
        each,
        18,
    )


def described(found: dict) -> str:
    def shown(value: object) -> object:
        return format(value, ".0f" if value > 100 else ".3g") if isinstance(value, float) else value

    facts = (
        f"{name} {shown(value)}"
        for name, value in found.items()
        if name != "work" and value is not None
    )
    short = "  SHORT OF THE TARGET" * (found.get("ratio", 1) < (found.get("target") or 0))
    return f"{found['work']}\n    {', '.join(facts)}{short}"


def main() -> None:
    commands = summarizing, writing, scoring, training, http
    sections = {s.__name__: s for s in (papers, summarizer, peers, backbones, preparing, *commands)}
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
    add("--former", metavar="FOLDER", help="the src of a checkout of release 0.2")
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
