"""Times the bundled models through Python and the command, on one input and on many.

    python benchmarks/run.py --articles NEWS --topics STORIES [--rows 1000]

Run it on an otherwise idle machine. Peak memory is the command's, as Linux reports it.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import prosefold
from prosefold.corpus.columns import ARTICLE, ID, TOPICS
from prosefold.corpus.splits import read_split


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_command(label: str, *arguments: str | Path) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    print(f"{label:<44}{time.perf_counter() - start:8.2f} s {usage.ru_maxrss / 1024:7.0f} MB")


def time_commands(command: str, column: str, inputs: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for count in (1, len(inputs)):
            data = Path(folder, "rows.jsonl")
            rows = (json.dumps({column: text.split("\n")}) + "\n" for text in inputs[:count])
            data.write_text("".join(rows))
            label = f"prosefold {command}, {count:,} from a cold start"
            time_command(label, "-m", "prosefold", command, "--data", data)


def time_python(name: str, inputs: list[str]) -> None:
    model = prosefold.load(name)
    singles = [seconds_of(lambda text=text: list(model.stream([text]))) for text in inputs[:30]]
    print(
        f"{f'{name} in Python, one at a time':<44}{1000 * statistics.median(singles):8.1f} ms each"
    )
    together = seconds_of(lambda: list(model.stream(inputs))) / len(inputs)
    print(f"{f'{name} in Python, {len(inputs):,} together':<44}{1000 * together:8.1f} ms each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--articles", type=Path, required=True)
    parser.add_argument("--topics", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=1000)
    options = parser.parse_args()
    articles, topics = (
        list(
            islice(cycle(row.source for row in read_split(path, "test", [ID, role])), options.rows)
        )
        for path, role in ((options.articles, ARTICLE), (options.topics, TOPICS))
    )
    # The commands go first: a child's peak memory starts from its parent's.
    time_command("import torch", "-c", "import torch")
    time_command("prosefold --help", "-m", "prosefold", "--help")
    time_commands("summarize", "article", articles)
    time_commands("write", "topics", topics)
    time_python("summarizer", articles)
    time_python("writer", topics)


if __name__ == "__main__":
    main()
