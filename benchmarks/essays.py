"""The essayist's essays: how often they are as asked, and how fluent a larger model finds them.

python benchmarks/essays.py write SYSTEM WORDS OUT.jsonl [--sets N]
python benchmarks/essays.py check ESSAYS.jsonl...
python benchmarks/essays.py perplexity ESSAYS.jsonl... [--sets N]
"""

import argparse
import json
import math
import re
from collections import Counter
from pathlib import Path

import numpy as np

import prosefold
from prosefold.corpus.example import Example
from prosefold.runtime.download import PrintedProgress
from prosefold.write.essayist import Essayist, side_by_side
from prosefold.write.request import request_for
from prosefold.write.writer import Writer, briefs_for

JUDGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SYSTEMS = ("essayist", "graph", "4-bits", "unsteered", "writer-lm")
# These share no code with the steering, so that they can find its faults.
FAULTS = {
    "markup": r"[*#_`<>|\[\]{}\\]|^\s*(-|\d+\.) ",
    "preamble": r"\A(Here|Sure|Certainly|Title|Okay|Of course)\b|\b[Tt]his essay\b|\A[^.]*:\s*\n",
    "control character": r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ufffd]",
    "unfinished": r"[^.!?\"”]\Z|\b(an?|the|of|and|or|but|with|to|Mr|Mrs|Dr)\.\Z",
}


class Unsteered:
    """The essayist's request and sampling, with no gain or ban. It is cut at the length."""

    def __init__(self, chat, brief, words: int) -> None:
        self.chat, self.words, self.random = chat, words, np.random.default_rng(brief.seed)
        self.tokens = chat.prompt(*request_for(brief.topics, [], words, "en", brief.seed))
        self.start, self.room = len(self.tokens), len(self.tokens) + 2 * words
        self.text, self.finished = "", False

    def advance(self, logits: np.ndarray) -> None:
        odds = np.exp((logits - logits.max()).astype(float) / Essayist.search.temperature)
        odds[odds < 0.1] = 0
        self.tokens.append(int(self.random.choice(len(odds), p=odds / odds.sum())))
        text = self.chat.text(self.tokens[self.start :])
        ended = self.tokens[-1] in self.chat.special or len(self.tokens) >= self.room
        self.finished = ended or len(text.split()) > self.words
        self.text = self.text if self.finished else text.strip()


def texts_of(system: str, sets: list[list[str]], words: int) -> list[str]:
    if system == "writer-lm":
        return list(map(str, prosefold.load(system).write(sets, words=words)))
    graph = Path("conceptnet") if system == "graph" else None
    engine = Essayist(graph=graph, bits={"4-bits": 4, "unsteered": 32}.get(system, 8))
    if system != "unsteered":
        return list(map(str, Writer(engine).write(sets, words=words)))
    model = engine.backbones["en"].open(PrintedProgress())
    briefs = briefs_for((Example("", "\n".join(topics)) for topics in sets), 0)
    drafts = {n: Unsteered(model.chat, brief, words) for n, brief in enumerate(briefs)}
    list(side_by_side(model, drafts))
    return [draft.text for draft in drafts.values()]


def check(rows: list[dict]) -> dict[str, int]:
    counts = Counter(essays=len(rows))
    for row in rows:
        text = row["essay"]
        stems = (re.sub("y$", "(y|ie)", re.escape(topic)) for topic in row["topics"])
        counts["topics"] += len(row["topics"])
        counts["used"] += sum(bool(re.search(rf"(?i)\b{s}(e?s)?\b", text)) for s in stems)
        length = len(re.findall(r"\w+(?:['’.,]\w+)*", text))
        counts["80% to 100% long"] += 0.8 * row["words"] <= length <= row["words"]
        counts.update({name: int(bool(re.search(FAULTS[name], text, re.M))) for name in FAULTS})
    return dict(counts)


def perplexity(rows: list[dict]) -> float:
    """Of the essays' tokens, as the judge's answers to a plain request for an essay."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(JUDGE)
    judge = AutoModelForCausalLM.from_pretrained(JUDGE, dtype=torch.bfloat16)
    losses, pairs = [], []
    for row in rows:
        turns = [{"role": "system", "content": ""}]
        turns += [{"role": "user", "content": f"Write about {', '.join(row['topics'])}."}]
        request = tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
        pairs.append((tokenizer.encode(request), tokenizer.encode(row["essay"])))
    pairs.sort(key=lambda pair: len(pair[0] + pair[1]))
    for start in range(0, len(pairs), 5):
        batch = pairs[start : start + 5]
        ids = [torch.tensor(asked + essay) for asked, essay in batch]
        with torch.inference_mode():
            logits = judge(torch.nn.utils.rnn.pad_sequence(ids, batch_first=True)).logits
        for own, (asked, essay) in zip(logits, batch, strict=True):
            odds = own[len(asked) - 1 :].float().log_softmax(1)
            losses += (-odds[range(len(essay)), essay]).tolist()
    return math.exp(np.mean(losses))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("task", choices=["write", "check", "perplexity"])
    parser.add_argument("arguments", nargs="+")
    parser.add_argument("--sets", type=int, help="only the first so many sets of topics")
    parser.add_argument("--topics", type=Path, default=Path(__file__).with_name("essay-topics.txt"))
    given = parser.parse_args()
    if given.task == "write":
        system, words, out = given.arguments
        if system not in SYSTEMS:
            parser.error(f"the systems are {', '.join(SYSTEMS)}")
        sets = [line.split(", ") for line in given.topics.read_text().splitlines()][: given.sets]
        with Path(out).open("w") as file:
            for topics, text in zip(sets, texts_of(system, sets, int(words)), strict=True):
                print(json.dumps({"topics": topics, "words": int(words), "essay": text}), file=file)
        return
    for path in map(Path, given.arguments):
        rows = list(map(json.loads, path.read_text().splitlines()))[: given.sets]
        print(path, check(rows) if given.task == "check" else f"{perplexity(rows):.2f}", flush=True)


if __name__ == "__main__":
    main()
