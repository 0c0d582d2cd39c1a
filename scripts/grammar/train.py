"""Trains the grammar tagger on parsed sentences: train.py PARSES OUT_FOLDER"""

import argparse
import json
import lzma
from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from labels import human_nouns, labels_of
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from prosefold.lab.devices import choose_device, mixed_precision
from prosefold.lab.layers.export import exported
from prosefold.runtime.onnx_network import NETWORK_FILE
from prosefold.summarize.cuts import SURE
from prosefold.summarize.grammar import CASELESS, ENDINGS, Lexicon, Tag

HELD_OUT, KNOWN, BATCH = 4000, 12000, 96
RELATIONS = 64  # the parser's other labels are learned too, which teaches the structure


class Tagger(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.words, self.endings = nn.Embedding(KNOWN + 1, 48), nn.Embedding(ENDINGS, 16)
        self.cases = nn.Embedding(3, 64)
        for table in (self.words, self.endings, self.cases):
            nn.init.normal_(table.weight, std=0.3)
        self.dropout = nn.Dropout(0.1)
        self.lstm = nn.LSTM(64, hidden, 2, batch_first=True, bidirectional=True, dropout=0.1)
        self.head = nn.Sequential(nn.Linear(2 * hidden, 64), nn.ReLU(), nn.Linear(64, len(Tag)))
        self.syntax = nn.Linear(2 * hidden, 2 * RELATIONS)

    def embedded(self, codes, cases):
        """[sentence, word] to [sentence, word, 64]."""
        words = torch.cat([self.words(codes // ENDINGS), self.endings(codes % ENDINGS)], 2)
        return self.dropout(words + self.cases(cases))

    def forward(self, codes, cases, lengths):
        """For use, where sentences differ in length."""
        packed = pack_padded_sequence(self.embedded(codes, cases), lengths, True, False)
        return self.head(pad_packed_sequence(self.lstm(packed)[0], True)[0]).sigmoid()


def labelled(parse, humans):
    words, labels, nodes = labels_of(parse, humans)
    capitals = [int(words.spelling(index)[0].isupper()) for index in range(len(words))]
    return words.keys, capitals, labels, [(node.tag, node.relation) for node in nodes]


def batches_of(rows, lexicon, device):
    """Sentences of one length go together, so none is padded."""
    numbers = {}, {}

    def numbered(two):
        return [seen.setdefault(name, len(seen)) for seen, name in zip(numbers, two, strict=True)]

    for _, alike in groupby(sorted(rows, key=lambda row: len(row[0])), lambda row: len(row[0])):
        alike = list(alike)
        for first in range(0, len(alike), BATCH):
            keys, capitals, labels, syntax = zip(*alike[first : first + BATCH], strict=True)
            codes = [[lexicon[key] for key in sentence] for sentence in keys]
            syntax = [list(map(numbered, sentence)) for sentence in syntax]
            fields = codes, capitals, labels, syntax
            yield [torch.from_numpy(np.array(field)).to(device) for field in fields]


def loss_of(tagger, codes, cases, labels, syntax):
    codes = torch.where(torch.rand(codes.shape, device=codes.device) < 0.04, codes % ENDINGS, codes)
    cases = cases.masked_fill(torch.rand(len(cases), 1, device=codes.device) < 0.4, CASELESS)
    states = tagger.lstm(tagger.embedded(codes, cases))[0]
    weights = torch.tensor([4.0] * 5 + [1.0] * 5, device=codes.device)  # cuts matter most
    loss = nn.functional.binary_cross_entropy_with_logits(
        tagger.head(states), labels.float(), weights
    )
    logits = tagger.syntax(states).reshape(-1, RELATIONS)
    return 10 * loss + nn.functional.cross_entropy(logits, syntax.flatten())


@torch.no_grad()
def report(tagger, batches):
    found, true = [], []
    for codes, cases, labels, _ in batches:
        found.append(tagger(codes, cases, lengths_of(codes)).flatten(0, 1))
        true.append(labels.flatten(0, 1))
    for tag in Tag:
        said = torch.cat(found)[:, tag] > (SURE if tag <= Tag.TO_SECOND else 0.5)
        right = torch.cat(true)[:, tag]
        both = (said & right).sum()
        print(f"{tag.name}: precision {both / said.sum():.3f}, recall {both / right.sum():.3f}")


def lengths_of(codes):
    return torch.full([len(codes)], codes.shape[1])


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parses", type=Path, help="parse.py's output, compressed with xz")
    parser.add_argument("out", type=Path)
    parser.add_argument("--hidden", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=8)
    options = parser.parse_args()
    parses = list(map(json.loads, lzma.decompress(options.parses.read_bytes()).splitlines()))
    humans = human_nouns(parses)
    rows = [labelled(parse, humans) for parse in parses]
    known = [key for key, _ in Counter(key for row in rows for key in row[0]).most_common(KNOWN)]
    known = [key for key in known if len(key.split()) == 1]
    device = choose_device()
    held, batches = (
        list(batches_of(part, Lexicon(known), device))
        for part in (rows[:HELD_OUT], rows[HELD_OUT:])
    )

    torch.manual_seed(0)
    tagger, chance = Tagger(options.hidden).to(device), np.random.default_rng(0)
    optimizer = torch.optim.AdamW(tagger.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 8e-3, options.epochs * len(batches), pct_start=0.05
    )
    for epoch in range(options.epochs):
        for number in chance.permutation(len(batches)):
            with mixed_precision(device, "auto"):
                loss = loss_of(tagger, *batches[number])
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(tagger.parameters(), 1)
            optimizer.step()
            schedule.step()
        print(f"pass {epoch + 1}: loss {loss.item():.3f}", flush=True)
    report(tagger.eval(), held)

    codes, cases, *_ = (field[:3].cpu() for field in held[len(held) // 2])
    example = {"codes": codes, "cases": cases, "lengths": lengths_of(codes)}
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / NETWORK_FILE).write_bytes(exported(tagger.cpu(), example, half=True))
    (options.out / "vocabulary.txt").write_text("\n".join(known) + "\n", "utf-8")


if __name__ == "__main__":
    main()
