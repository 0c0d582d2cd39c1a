"""The perplexity of essays under GPT-2, a model unrelated to any of ours. Lower is more fluent.

python benchmarks/fluency.py ESSAYS.jsonl...
"""

import json
import math
import sys
from pathlib import Path

import torch

from prosefold.lab.backbones.loading import open_backbone


@torch.inference_mode()
def perplexity(network: torch.nn.Module, texts: list[list[int]]) -> float:
    total = count = 0
    texts = sorted(texts, key=len)
    for start in range(0, len(texts), 16):
        rows = list(map(torch.tensor, texts[start : start + 16]))
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
        logits = network(ids[:, :-1].clamp(min=0)).logits.flatten(0, 1)
        total += torch.nn.functional.cross_entropy(logits, ids[:, 1:].flatten(), reduction="sum")
        count += (ids[:, 1:] >= 0).sum()
    return math.exp(total / count)


def main() -> None:
    backbone = open_backbone("openai-community/gpt2", "writer")
    network, tokenizer = backbone.network(), backbone.tokenizer
    for path in map(Path, sys.argv[1:]):
        essays = [json.loads(line)["essay"] for line in path.read_bytes().splitlines()]
        texts = [[tokenizer.bos_token_id, *tokenizer.encode(essay)] for essay in essays]
        print(f"{path}: {perplexity(network, texts):.1f}")


if __name__ == "__main__":
    main()
