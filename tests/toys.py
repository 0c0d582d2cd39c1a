"""Small corpora and models that the tests make for themselves."""

import csv
import json
import random
from itertools import pairwise
from pathlib import Path

import torch

import prosefold
from prosefold.batching.article_codec import ArticleCodec
from prosefold.batching.batch import Batch
from prosefold.batching.topic_codec import TopicCodec
from prosefold.corpus.example import Example
from prosefold.graph.store import Edge, Graph
from prosefold.models.folder import build_generator
from prosefold.recipes import built_in, load_recipe

ARTICLE_PATH = Path(__file__).parent.parent / "examples" / "article.txt"
ARTICLE = ARTICLE_PATH.read_text("utf-8")
RECIPES = list(built_in())
TRAINED = [name for name in RECIPES if name != "lead-3"]  # it has no weights, steps or search

ANIMALS = ["otter", "heron", "badger", "lynx", "stoat", "puffin"]
DEEDS = ["found", "painted", "sold", "mended", "buried"]
THINGS = ["boat", "kettle", "ladder", "drum", "lantern", "map"]
GRAPH = Graph.of(
    [Edge(animal, "Owns", thing) for animal, thing in zip(ANIMALS, THINGS, strict=True)]
    + [Edge(thing, "Near", other) for thing, other in pairwise(THINGS)],
    "en",
)


def news(count, seed=0):
    """Each article names someone new, so a model must copy unknown words."""
    chance = random.Random(seed)
    rows = []
    for number in range(count):
        name = "".join(chance.choices("bdgkpz", k=3) + chance.choices("aeiou", k=3)).title()
        deed, thing = chance.choice(DEEDS), chance.choice(THINGS)
        sentences = [f"The {chance.choice(ANIMALS)} slept." for _ in range(chance.randint(1, 3))]
        sentences.insert(chance.randint(0, 1), f"Yesterday {name} {deed} the old {thing}.")
        rows.append(Example(f"n{number}", " ".join(sentences), f"{name} {deed} a {thing}."))
    return rows


def stories(count, seed=0):
    """Two to four topics, in the order that the story uses them."""
    chance = random.Random(seed)
    rows = []
    for number in range(count):
        topics = [*chance.sample(ANIMALS, chance.randint(1, 3)), chance.choice(THINGS)]
        sentences = [f"The {animal} slept." for animal in topics[:-2]]
        sentences.append(f"One {topics[-2]} {chance.choice(DEEDS)} a {topics[-1]}.")
        rows.append(Example(f"s{number}", "\n".join(topics), " ".join(sentences)))
    return rows


def examples_for(recipe, count, seed=0):
    return (stories if load_recipe(recipe).writes_essays else news)(count, seed)


def write_corpus(path, examples, header=("id", "article", "highlights")):
    rows = [example[:3] for example in examples]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([header, *rows])
        else:
            file.writelines(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
    return path


def corpus_for(recipe, path, examples):
    if load_recipe(recipe).writes_essays:
        return write_corpus(path, examples, ("id", "topics", "essay"))
    return write_corpus(path, examples)


def tiny_settings(recipe):
    plan = load_recipe(recipe)
    settings = {"validation_size": 8, "precision": "float32"}
    if recipe != "lead-3":
        settings |= {"model.embedding": 24, "model.hidden": 16}
    if plan.writes_essays:
        settings |= {"model.latent": 4, "model.per_hop": 3, "search.candidates": 2}
    if plan.critic:
        settings |= {"critic.embedding": 8, "critic.filters": 8}
    return settings | {f"stages.{name}.batch": 8 for name in plan.stages}


def train_tiny(recipe, data, out, settings=None, **options):
    settings = tiny_settings(recipe) | (settings or {})
    return prosefold.train(recipe, data=data, out=out, settings=settings, quiet=True, **options)


def untrained(recipe, examples, **settings):
    """A generator in float64, with every weight random so that no term is silent."""
    plan = load_recipe(recipe, settings=tiny_settings(recipe) | settings)
    torch.manual_seed(0)
    if plan.writes_essays:
        generator = build_generator(plan.model, TopicCodec.fit(plan.model, examples, GRAPH))
    else:
        generator = build_generator(plan.model, ArticleCodec.fit(plan.model, examples))
    with torch.no_grad():
        for parameter in generator.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return generator.double().eval()


def batch_of(generator, examples):
    return Batch.of([generator.codec.encode(example) for example in examples], generator.device)


def texts_of(model, examples):
    return [str(result) for result in model.stream(example.source for example in examples)]


def same_weights(first, second):
    pairs = zip(first.generator.parameters(), second.generator.parameters(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def log_of(folder, event):
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [record for record in records if record["event"] == event]
