"""Small corpora and models that the tests make for themselves."""

import atexit
import csv
import json
import random
import shutil
import tempfile
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import prosefold
from prosefold.corpus.example import Example
from prosefold.graph.store import Edge, Graph
from prosefold.lab.engines.kinds import build_generator, codec_class
from prosefold.lab.engines.opening import open_for_training
from prosefold.recipes import built_in, load_recipe

ARTICLE_PATH = Path(__file__).parent.parent / "examples" / "article.txt"
ARTICLE = ARTICLE_PATH.read_text("utf-8")
RECIPES = list(built_in())
VARIANT_ENDINGS = ("-article", "-gan", "-zh", "-critic", "-latent-only")
TRAINED = [name for name in RECIPES if name != "lead-3"]  # it has no weights, steps or search
# Each is another recipe's network, with a setting or a stage changed.
VARIANTS = [name for name in RECIPES if "-literal" in name or name.endswith(VARIANT_ENDINGS)]
GENERATORS = [name for name in TRAINED if name not in ("summarizer", *VARIANTS)]  # word by word
ON_BACKBONES = ["summarizer-lm", "writer-lm"]

ANIMALS = ["otter", "heron", "badger", "lynx", "stoat", "puffin"]
DEEDS = ["found", "painted", "sold", "mended", "buried"]
THINGS = ["boat", "kettle", "ladder", "drum", "lantern", "map"]
GRAPH = Graph.of(
    [Edge(animal, "Owns", thing) for animal, thing in zip(ANIMALS, THINGS, strict=True)]
    + [Edge(thing, "Near", other) for thing, other in pairwise(THINGS)],
    "en",
)

needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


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
    rows = [example[: len(header)] for example in examples]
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


@cache
def backbone(task):
    """A folder with a tiny random T5 or Llama, and subwords learned from the toy corpora."""
    import tokenizers
    import transformers

    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    subwords = tokenizers.ByteLevelBPETokenizer()
    texts = [f"Topics: {row.source} {row.target}" for row in news(6) + stories(99)]
    subwords.train_from_iterator(texts, 400, 1, show_progress=False, special_tokens=["<end>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=subwords._tokenizer, eos_token="<end>", pad_token="<end>"
    )
    tokenizer.save_pretrained(folder)
    shared = {"vocab_size": len(tokenizer), "eos_token_id": 0, "pad_token_id": 0}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        if task == "summary":
            sizes = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 4}
            config = transformers.T5Config(**shared, **sizes, decoder_start_token_id=0)
            network = transformers.T5ForConditionalGeneration(config)
            torch.nn.init.normal_(network.lm_head.weight, std=3)
            network.lm_head.weight.data[0] /= 3  # or else it would only repeat its start mark
        else:
            sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
            config = transformers.LlamaConfig(**shared, **sizes, num_attention_heads=4)
            network = transformers.LlamaForCausalLM(config)
            torch.nn.init.normal_(network.lm_head.weight, std=0.5)
    network.save_pretrained(folder)
    return folder


def tiny_settings(recipe):
    plan = load_recipe(recipe)
    settings = {"validation_size": 8, "precision": "float32", "search.max_tokens": 24}
    sizes = {"embedding": 24, "hidden": 16, "latent": 4, "per_hop": 3, "sentiment": 4}
    settings |= {f"model.{name}": size for name, size in sizes.items() if name in dict(plan.model)}
    if plan.writes_essays:
        settings["search.candidates"] = 2
    if recipe in ON_BACKBONES:
        settings["model.backbone"] = str(backbone(plan.task))
    if recipe == "summarizer":
        settings["stages.reward.share"] = 0.1
    if recipe == "writer-lm":  # with every optional part
        settings |= {"model.latents": True, "model.hops": 1, "stages.adversarial.share": 1}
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
    codec = codec_class(plan.model).fit(plan.model, examples, GRAPH if plan.writes_essays else None)
    generator = build_generator(plan.model, codec)
    with torch.no_grad():
        for parameter in trained_weights(generator).values():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return generator.double().eval()


def trained_weights(generator):
    return {name: weight for name, weight in generator.named_parameters() if weight.requires_grad}


def batch_of(generator, examples):
    return generator.batch([generator.codec.encode(example) for example in examples])


def texts_of(model, examples):
    return [str(result) for result in model.stream(example.source for example in examples)]


def same_weights(*models):
    engines = [model.engine for model in models]
    engines = [e if hasattr(e, "generator") else open_for_training(e.folder) for e in engines]
    pairs = zip(*(engine.generator.state_dict().values() for engine in engines), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def log_of(folder, event):
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [record for record in records if record["event"] == event]


def same_in_value_and_gradient(ours, plain, module):
    assert_close(ours, plain)
    weights = list(module.parameters())
    slopes = (
        torch.autograd.grad(total.sin().sum(), weights, retain_graph=True, materialize_grads=True)
        for total in (ours, plain)
    )
    assert_close(*slopes)
