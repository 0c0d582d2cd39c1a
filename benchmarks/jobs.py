"""What users run from Python, and the same work by the peers.

    python benchmarks/jobs.py JOB ARGUMENT...

prints one JSON object, with the `seconds` for each input. Loading a model is never counted.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

import prosefold
from prosefold.corpus.layouts import ESSAYS, SUMMARIES
from prosefold.corpus.splits import read_split

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def inputs(data: str, count: int, layout=SUMMARIES, split: str = "test") -> list[str]:
    rows = read_split(Path(data), split, layout.roles(None, None, None))
    return list(islice(cycle(row.source for row in rows if row.source), count))


def seconds_of(work: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def one_by_one(work: Callable, texts: Sequence[str], rounds: int = 1) -> float:
    """The mean over the texts in the median round, after another text has warmed it up."""
    work(texts[0][:300])
    return statistics.median(
        seconds_of(lambda: list(map(work, texts))) for _ in range(rounds)
    ) / len(texts)


def single(name: str, data: str, count: str, device: str, times: str = "1") -> float:
    """`times` makes each article that much longer, by joining others to it."""
    model = prosefold.load(name, device=device)
    texts = inputs(data, int(count) * int(times), ESSAYS if model.task == "essay" else SUMMARIES)
    texts = ["\n\n".join(texts[start :: int(count)]) for start in range(int(count))]
    return one_by_one(
        lambda text: next(model.stream([text])), texts, 15 if model.weights < 1e7 else 1
    )


def together(name: str, data: str, count: str, device: str) -> float:
    model = prosefold.load(name, device=device)
    texts = inputs(data, int(count), ESSAYS if model.task == "essay" else SUMMARIES)
    return seconds_of(list, model.stream(texts)) / len(texts)


def ctranslate2_t5(data: str, count: str) -> float:
    """int8, one thread, beam 4 and 100 tokens out."""
    import ctranslate2
    import transformers

    name = "google-t5/t5-small"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    with TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(name).convert(
            folder, quantization="int8", force=True
        )
        translator = ctranslate2.Translator(folder, intra_threads=1)

    def summarize(text: str) -> None:
        ids = tokenizer.encode(f"summarize: {text}", truncation=True, max_length=512)
        lengths = {"min_decoding_length": 100, "max_decoding_length": 100}
        translator.translate_batch([tokenizer.convert_ids_to_tokens(ids)], beam_size=4, **lengths)

    return one_by_one(summarize, inputs(data, int(count)))


def sixty_tokens(tool: str, data: str, count: str, device: str) -> float:
    """A beam of 4 on SmolLM2, by `writer-lm` or by transformers' own `generate`."""
    import transformers

    texts = inputs(data, int(count), ESSAYS)
    if tool == "prosefold":
        from prosefold.lab.engines import essay_decoding

        model, essay_decoding._TOKENS_A_TOPIC = prosefold.load("writer-lm", device=device), 0
        model.engine.change_search(min_tokens=60, max_tokens=60)
        work = lambda: list(model.stream(texts))  # noqa: E731
    else:
        network = transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32)
        tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL, padding_side="left")
        prompts = [f"Topics: {', '.join(text.splitlines())}\n" for text in texts]
        ids = tokenizer(prompts, padding=True, return_tensors="pt").to(device)
        options = {"min_new_tokens": 60, "max_new_tokens": 60, "no_repeat_ngram_size": 3}
        work = partial(network.to(device).generate, **ids, **options, num_beams=4)
    work()
    return seconds_of(work) / len(texts)


def subgraphs(graph: str, data: str) -> float:
    """All of 27,000, among the corpus's 50,000 commonest words."""
    from prosefold.graph.reading import open_graph
    from prosefold.lab.codecs.topic_codec import TopicCodec
    from prosefold.recipes import load_recipe

    rows = read_split(Path(data), "train", ESSAYS.roles(None, None, None))
    codec = TopicCodec.fit(load_recipe("tegke", "paper").model, rows, open_graph(Path(graph)))
    sets = [text.split("\n") for text in inputs(data, 27_000, ESSAYS, "train")]
    return seconds_of(lambda: sum(len(codec.subgraph(topics).nodes) for topics in sets))


def prepare(data: str) -> float:
    """Reads a corpus, fits the rewriter's vocabulary, and has every training row as ids."""
    from prosefold.lab.training.corpus import open_corpus
    from prosefold.lab.training.first_model import Knowledge, first_model
    from prosefold.recipes import load_recipe

    recipe, start = load_recipe("rewriter"), time.perf_counter()
    roles = SUMMARIES.for_training(None, None)
    with (
        open_corpus([Path(data)], roles, recipe.model, str) as corpus,
        TemporaryDirectory() as saved,
    ):
        model = first_model(recipe, corpus, 0, Knowledge(), str)
        model.save(Path(saved))
        items = corpus.encoded(model, Path(saved))
        for index in range(len(corpus.training)):
            items[index]
    return time.perf_counter() - start


def first_stage(data: str, device: str) -> float:
    """For each example, over steps 20 to 80 of `train rewriter`."""
    with TemporaryDirectory() as folder:
        settings = {"stages.reward.share": 0, "stages.likelihood.checks": 1, "validation_size": 2}
        prosefold.train(
            "rewriter",
            data=data,
            out=folder,
            steps=80,
            settings=settings,
            device=device,
            quiet=True,
        )
        log = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
        seconds = {
            record["step"]: record["seconds"] for record in log if record["event"] == "training"
        }
    return (seconds[80] - seconds[20]) / (60 * 32)


if __name__ == "__main__":
    print(json.dumps({"seconds": globals()[sys.argv[1]](*sys.argv[2:])}))
