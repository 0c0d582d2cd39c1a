"""Prints training sentences of several genres, one a line: sample.py DATA_FOLDER"""

import json
import lzma
import random
import sys
from pathlib import Path

from prosefold.text.sentences import split_sentences
from prosefold.text.words import split_words

# How many sentences to take from each corpus, and from how far into a document.
SHARES = {
    "cnn-raw": (130_000, 14),
    "wiki-leads": (35_000, None),
    "openstax-summaries": (15_000, None),
    "squality": (3_000, None),
    "qmsum-meetings": (7_000, None),
}


def sentences_of(path, opening):
    for line in lzma.decompress(path.read_bytes()).splitlines():
        text = json.loads(line)["article"]
        if "squality" in str(path):  # its lines are wrapped, and double-spaced
            text = " ".join(text.split())
        words = split_words(text)
        yield from (words.quote(s) for s in split_sentences(words)[:opening] if 4 < len(s) < 70)


data, chance = Path(sys.argv[1]), random.Random(0)
with lzma.open(data / "ud-ewt" / "train.conllu.xz", "rt") as trees:
    chosen = [line[9:].strip() for line in trees if line.startswith("# text = ")]
for corpus, (count, opening) in SHARES.items():
    chosen += chance.sample(list(sentences_of(data / corpus / "train.jsonl.xz", opening)), count)
chance.shuffle(chosen)
print("\n".join(chosen))
