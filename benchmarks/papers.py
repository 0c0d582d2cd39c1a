"""The papers' models at their published sizes, on random data, through the product's own code.

    python benchmarks/papers.py WORKLOAD BATCH PRECISION DEVICE

prints one JSON object. The sizes and lengths are those of the baseline that run.py compares with.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import torch

from prosefold.corpus.example import Example
from prosefold.graph.store import Edge, Graph
from prosefold.lab.codecs.article_codec import ArticleCodec
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.item import Item
from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.devices import choose_device, mixed_precision
from prosefold.lab.engines.kinds import build_generator
from prosefold.lab.layers.critic import Critic
from prosefold.lab.layers.products import compute_dtype, fixed_weights, linear
from prosefold.lab.search.lengths import Lengths
from prosefold.lab.search.loop import search
from prosefold.lab.search.strategies import Beam, Greedy
from prosefold.lab.training.cycles import Players, cycle_for
from prosefold.lab.training.order import TrainingSet
from prosefold.lab.training.shards import Shards
from prosefold.lab.training.updates import Updater
from prosefold.recipes import load_recipe
from prosefold.support.memory import keep_few_kernels, keep_freed_memory
from prosefold.text.vocabulary import Vocabulary

WORDS, SOURCE, NODES, LINKS, RELATIONS = 50_000, 400, 205, 912, 68
POOL = 8  # training sorts this many batches by length, so their mean time is the fair one
STAGES = {
    "summary-train": "coverage",
    "summary-adversarial": "adversarial",
    "essay-train": "reconstruction",
    "essay-adversarial": "adversarial",
}
# Multiplications for one input, and for each token written; and the weights that a step reads.
ARITHMETIC = {
    "summary": (SOURCE * (2 * 1024 * 384 + 512 * 512), 14.2e6, 13.8e6),
    "essay": (NODES * 200 * 1600 + 75 * 2 * 768 * 456, 58.1e6, 57.9e6),
}
CHANCE = np.random.default_rng(0)


def ids(size: int) -> np.ndarray:
    return (4 + (WORDS - 5) ** CHANCE.random(size)).astype(np.int32)


def random_item(task: str, place: float) -> Item:
    """`place`, from 0 to 1, is where its length stands in the range."""
    if task == "summary":
        return Item(ids(SOURCE), ids(25 + round(75 * place)), [])
    topics = ids(5)
    links = CHANCE.integers([0, 1, 0], [NODES, RELATIONS + 1, NODES], (LINKS, 3))
    details = {"topics": topics, "pending": topics > 0, "nodes": ids(NODES), "links": links}
    return Item(topics, ids(50 + round(50 * place)), [], details)


def workload(name: str, batch: int, precision: str, device: torch.device, folder: Path) -> Callable:
    task, kind = name.split("-")
    if task == "summary":
        adam = {"stages.coverage.optimizer": "adamw", "stages.coverage.learning_rate": 1e-4}
        recipe = load_recipe("gan", "paper", adam | {"critic.embedding": 200})
    else:
        recipe = load_recipe("tegke", "paper", {"stages.adversarial.critic_steps": 1})
    vocabulary = Vocabulary([f"w{number}" for number in range(WORDS - 4)])
    if task == "summary":
        codec = ArticleCodec(recipe.model, vocabulary, None)
    else:
        graph = Graph.of([Edge("a", f"r{n}", "b") for n in range(RELATIONS // 2)], "en")
        codec = TopicCodec(recipe.model, vocabulary, graph)
    generator = build_generator(recipe.model, codec).to(device)
    rows = range(POOL * batch)
    items = [random_item(task, row / rows[-1]) for row in rows]

    @torch.inference_mode()
    def decode() -> None:
        steps, strategy = (60, Beam(4)) if task == "summary" else (80, Greedy())
        encoding = generator.encode(Batch.of(items[:batch], device))
        search(generator, encoding, strategy, Lengths(steps, steps - 1))

    if kind == "decode":
        generator.eval()
        return decode
    stage, examples = recipe.stages[STAGES[name]], [Example(row, "", "text") for row in rows]
    players = Players(generator, Critic(recipe.critic, WORDS).to(device), 60)
    cycle, updater = cycle_for(stage, players, examples), Updater(stage, players, recipe.critic)
    premade = SimpleNamespace(encode=lambda example: items[example.id], suits_workers=False)
    data, steps = TrainingSet(Shards(examples, premade, folder), generator), count(-1)
    autocast = partial(mixed_precision, device, precision)
    return lambda: updater.follow(cycle(data.batch(next(steps) % POOL, batch, [0])), autocast)


def timed(run: Callable, repeats: int, device: torch.device) -> tuple[float, float]:
    """The mean seconds on the clock and of processor time, after one run to warm up."""
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    run(), wait()
    start, processor = time.perf_counter(), time.process_time()
    for _ in range(repeats):
        run()
    wait()
    return (time.perf_counter() - start) / repeats, (time.process_time() - processor) / repeats


@torch.no_grad()
@fixed_weights()
def floor(name: str, batch: int, precision: str, device: torch.device) -> float:
    """The time of its matrix products at this machine's best rate, or of reading its weights."""
    task, kind = name.split("-")
    for_input, for_token, weights = ARITHMETIC[task]
    with mixed_precision(device, precision):
        dtype = compute_dtype(torch.zeros(1, device=device))

    def seconds_a_product(rows: int, outputs: int) -> float:
        x, weight = (torch.rand(n, 1024, device=device).to(dtype) for n in (rows, outputs))
        run = partial(linear, x, torch.nn.Parameter(weight))
        return min(timed(run, 3, device)[0] for _ in range(10)) / (rows * outputs * 1024)

    steps, paths, tokens = (60, 4, 62.5) if task == "summary" else (80, 1, 75)
    if kind == "decode":
        reading = steps * weights * seconds_a_product(1, int(weights) // 1024)
        products = batch * (for_input + paths * steps * for_token)
        return max(reading, products * seconds_a_product(2048, 2048))
    products = 3 * (for_input + tokens * for_token)
    if kind == "adversarial":  # a sample is drawn and rescored; or soft words are embedded
        products += 4 * steps * for_token if task == "summary" else 4 * tokens * WORDS * 200
    return batch * products * seconds_a_product(2048, 2048)


def main(name: str, batch: str, precision: str, device_name: str) -> None:
    keep_freed_memory()
    keep_few_kernels()
    torch.manual_seed(0)
    device, size = choose_device(device_name), int(batch)
    repeats = POOL if name in STAGES else 5 if size == 1 else 2
    with TemporaryDirectory() as folder:
        run = workload(name, size, precision, device, Path(folder))
        seconds, processor = timed(run, repeats, device)
    least = floor(name, size, precision, device)
    print(json.dumps({"seconds": seconds, "processor_seconds": processor, "floor": least}))


if __name__ == "__main__":
    main(*sys.argv[1:])
