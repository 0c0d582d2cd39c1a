"""Draws essay runs' quality and diversity, for teacher and student, from their logs.

python benchmarks/curves.py runs/first runs/second --out curves.png
"""

import argparse
import json
from itertools import accumulate, pairwise
from pathlib import Path

from matplotlib.figure import Figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    figure = Figure(figsize=(3.6 * len(options.runs), 5), layout="constrained")
    columns = figure.subplots(2, len(options.runs), sharex="col", squeeze=False).T
    for run, column in zip(options.runs, columns, strict=True):
        records = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        checks = [record for record in records if record["event"] == "validation"]
        strides = (b["step"] - a["step"] * (a["stage"] == b["stage"]) for a, b in pairwise(checks))
        steps, checks = list(accumulate(strides)), checks[1:]  # the first is of random weights
        first_stage = sum(check["stage"] == checks[0]["stage"] for check in checks)
        for axes, (name, label) in zip(
            column, [("bleu", "BLEU"), ("dist2", "Dist-2")], strict=True
        ):
            axes.plot(steps, [check[f"teacher_{name}"] for check in checks], ".--", label="teacher")
            axes.plot(steps, [check[name] for check in checks], ".-", label="student")
            axes.axvspan(steps[first_stage - 1], steps[-1], color="0.9", label="second stage")
            axes.set_ylabel(label)
        column[0].set_title(run.name)
        column[1].set_xlabel("step")
    columns[0][0].legend()
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()
