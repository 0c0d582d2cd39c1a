"""How well the entailment judge agrees with people.

    python benchmarks/judge.py DATA [MODEL]

DATA holds faith-qags (Wang et al. 2020) and faith-cliff (Cao and Wang 2021). The threshold was
chosen on every second article of QAGS, so the others are used.
"""

import json
import lzma
import sys
from pathlib import Path

import numpy as np

from prosefold.lab.devices import choose_device
from prosefold.lab.engines.judge import Judge
from prosefold.metrics.summaries import BELIEVED, JUDGE


def report(name: str, judge: Judge, rows: list[tuple[str, str, bool]]) -> None:
    """A row is a text, its article and whether people found it faithful."""
    texts, articles, labels = zip(*rows, strict=True)
    scores, faithful = np.array([min(row) for row in judge(texts, articles)]), np.array(labels)
    true, false = scores[faithful], scores[~faithful]
    area = ((np.sign(true[:, None] - false) + 1) / 2).mean()
    print(
        f"{name}: {len(true)} faithful, {(true < BELIEVED).mean():.0%} flagged;"
        f" {len(false)} not, {(false < BELIEVED).mean():.0%} flagged; AUC {area:.2f}",
        flush=True,
    )


def main(data: str, model: str = JUDGE) -> None:
    judge = Judge(model, choose_device())
    qags, cliff = (
        list(map(json.loads, lzma.decompress(Path(data, name).read_bytes()).splitlines()))
        for name in ("faith-qags/test.jsonl.xz", "faith-cliff/test.jsonl.xz")
    )
    for origin in ("cnndm", "xsum"):
        sentences = [
            (voted["sentence"], row["article"], 2 * voted["yes"] > voted["votes"])
            for row in [row for row in qags if row["origin"] == origin][1::2]
            for voted in row["sentences"]
        ]
        report(f"QAGS sentences, {origin}", judge, sentences)
        own = [row for row in cliff if row["origin"] == origin]
        summaries = [(row["summary"], row["article"], row["label"] == 1) for row in own]
        report(f"CLIFF summaries, {origin}", judge, summaries)


if __name__ == "__main__":
    main(*sys.argv[1:])
