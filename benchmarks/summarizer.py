"""The default summarizer's speed, beside sumy and the word-by-word model of release 0.2."""

import json
import os
from argparse import Namespace
from pathlib import Path

import sumy_peer
from commands import best_of, written
from measuring import HERE, Rows, measure, row

ARTICLES, MEETINGS, PEER_SHARE = 300, 3, 5
TURNS = 4  # short timings drift, so the two sides take turns and each keeps its best
_EACH = """
import json, sys, time, prosefold
model, texts = prosefold.load("summarizer"), [json.loads(r)["article"] for r in open(sys.argv[1])]
model.summarize(texts[0][:300])
start = time.perf_counter()
list(map(model.summarize, texts))
print(json.dumps({"seconds": (time.perf_counter() - start) / len(texts)}))
"""


def summarizer(options: Namespace) -> Rows:
    news, meetings = (
        written(options, "cnn-raw", ARTICLES),
        written(options, "qmsum-meetings", MEETINGS),
    )
    articles = [json.loads(line)["article"] for line in news.read_bytes().splitlines()]
    sumy_peer.train_punkt(articles, options.scratch / "nltk")
    turns = [(each(news), sumy("TextRank", news, 1)) for _ in range(TURNS)]
    best = (min(runs, key=lambda run: run["seconds"]) for runs in zip(*turns, strict=True))
    yield row("one article, against TextRank", *best, 2)
    yield row("one meeting, against LexRank", each(meetings), sumy("LexRank", meetings, 1), 30)
    for count in (10, 100, ARTICLES):
        book = options.scratch / "book.jsonl"
        book.write_text(json.dumps({"article": "\n".join(articles[:count])}))
        yield row(f"one text of {count} articles", each(book))

    # The peers take a fifth of the rows: their time for each is the same.
    count, former = max(options.counts), os.environ | {"PYTHONPATH": str(options.former)}
    rows, fewer = (written(options, "cnn-raw", n) for n in (count, count // PEER_SHARE))
    ours, work = by_command(rows, count), f"each of {count:,} articles in a file"
    yield row("each of a fifth as many", by_command(fewer, count // PEER_SHARE))
    yield row(f"{work}, against TextRank", ours, sumy("TextRank", fewer, os.cpu_count()), 2)
    cold = "-m", "prosefold", "summarize", HERE.parent / "examples" / "article.txt"
    if options.former:
        yield row(
            f"{work}, against 0.2", ours, by_command(fewer, count // PEER_SHARE, env=former), 6
        )
    theirs = options.former and best_of(5, *cold, env=former)
    yield row("one article from a cold start, against 0.2", best_of(5, *cold), theirs, 2.5)


def each(rows: Path) -> dict:
    return measure("-c", _EACH, rows)


def sumy(method: str, rows: Path, processes: int) -> dict:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    return measure(HERE / "sumy_peer.py", method, rows, processes, env=one_thread)


def by_command(rows: Path, count: int, **options: object) -> dict:
    found = best_of(1, "-m", "prosefold", "summarize", "--data", rows, **options)
    return found | {"seconds": found["seconds"] / count}
