"""The share of summary sentences that are grammatical by gold dependency trees.

    python benchmarks/soundness.py TREES.conllu.xz [--model M] [--words N] [--show]

A sentence is sound if no kept word has lost its head, or a dependent that it needs.
"""

import argparse
import lzma
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import prosefold
from prosefold.text.words import word_set

NEEDED = word_set("nsubj csubj expl obj iobj ccomp xcomp cop aux det case mark")
NEGATIONS = {"not", "never", "no"}


class Token(NamedTuple):
    start: int  # in the document
    lemma: str
    relation: str
    head: int | None  # among the document's tokens


def documents(path: Path) -> Iterator[tuple[str, list[Token]]]:
    for document in lzma.decompress(path.read_bytes()).decode().split("# newdoc")[1:]:
        text, tokens = "", []
        for tree in document.strip().split("\n\n"):
            lines = tree.split("\n")
            text += "\n\n" if "# newpar" in tree else " "
            at, first = len(text), len(tokens)
            text += next(line[9:] for line in lines if line.startswith("# text = "))
            for fields in (line.split("\t") for line in lines):
                if fields[0].isdigit():
                    start = max(at, text.find(fields[1], at))
                    head = first + int(fields[6]) - 1 if fields[6] != "0" else None
                    tokens.append(Token(start, fields[2], fields[7].partition(":")[0], head))
                    at = start + len(fields[1])
        yield text, tokens


def fault(tokens: list[Token], spans: list[tuple[int, int]]) -> str | None:
    kept = {n for n, t in enumerate(tokens) if any(a <= t.start < b for a, b in spans)}
    for number, token in enumerate(tokens):
        if token.relation == "punct" or token.head is None:
            continue
        if number in kept and token.head not in kept:
            return f"{token.lemma} lost its head"
        needed = token.relation in NEEDED or token.lemma in NEGATIONS
        if needed and token.head in kept and number not in kept:
            return f"{tokens[token.head].lemma} lost its {token.relation}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trees", type=Path)
    parser.add_argument("--model", default="summarizer")
    parser.add_argument("--words", type=int)
    parser.add_argument("--show", action="store_true", help="print each unsound sentence")
    options = parser.parse_args()
    model, faults = prosefold.load(options.model), []
    for text, tokens in documents(options.trees):
        summary, start = model.summarize(text, words=options.words), 0
        for line in summary.text.split("\n"):
            own = [p for p in summary.phrases if start <= p.span[0] < start + len(line)]
            faults.append(fault(tokens, [phrase.source for phrase in own if phrase.source]))
            if faults[-1] and options.show:
                print(f"{faults[-1]}: {line}")
            start += len(line) + 1
    print(f"{faults.count(None) / len(faults):.1%} of {len(faults):,} sentences are sound")


if __name__ == "__main__":
    main()
