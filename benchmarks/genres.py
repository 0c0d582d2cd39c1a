"""ROUGE on the test sets of several genres, for models and for sumy's methods.

    python benchmarks/genres.py DATA_FOLDER SYSTEM... [--only CORPUS...] [--every N]

A system is a model, or a method of sumy's such as TextRank.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sumy_peer

import prosefold
from prosefold.corpus.layouts import SUMMARIES
from prosefold.corpus.splits import read_split
from prosefold.metrics.rouge import Rouge

WORDS = {
    "cnndm": None, "cnn-raw": None, "wiki-leads": 150, "openstax-summaries": 150,
    "qmsum-meetings": 120,
}  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--only", nargs="+", choices=WORDS, default=list(WORDS))
    parser.add_argument("--every", type=int, default=1, help="score one row in so many")
    options = parser.parse_args()
    for corpus in options.only:
        rows = read_split(options.data / corpus, "test", SUMMARIES.roles(None, None, None))
        rows, words = list(rows)[:: options.every], WORDS[corpus]
        texts, references = [row.source for row in rows], [row.target for row in rows]
        with TemporaryDirectory() as scratch:
            for system in options.systems:
                if system in sumy_peer.METHODS:
                    sumy_peer.train_punkt(texts[:50], Path(scratch))
                    outputs = map(partial(sumy_peer.summarize, system, words=words), texts)
                else:
                    outputs = map(str, prosefold.load(system).stream(texts, words=words))
                means = Rouge.suited_to(references).score(list(outputs), references).mean(0)
                print(corpus, len(rows), system, " / ".join(f"{m:.2f}" for m in means), flush=True)


if __name__ == "__main__":
    main()
