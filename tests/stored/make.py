"""Makes an archive of all that a release stores, at toy sizes, for test_stored.py.

With that release on the path:  python tests/stored/make.py ARCHIVE.tar.xz
It is written for 0.2.0, where the recipe `summarizer` was what is now `rewriter`.
"""

import json
import os
import sys
import tarfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import toys
from prosefold.comparison.ratings import open_ratings
from prosefold.training import loop

import prosefold

MODELS = ["summarizer", "abs", "deep-rl", "gan", "writer", "tegke", "mta", "cteg", "sctkg"]
STOPPED = ["summarizer", "tegke"]  # in their last stage
SIZES = {"model.embedding": 8, "model.hidden": 4}


def settings_for(recipe):
    return toys.tiny_settings(recipe) | SIZES | {"search.max_tokens": 12}


def stop_in_the_last_stage(step):
    def stopping(trainer, *arguments):
        if (trainer.position.stage, trainer.position.step) == (len(trainer.stages) - 1, 1):
            raise KeyboardInterrupt
        return step(trainer, *arguments)

    return stopping


def make():
    for split, count in {"train": 24, "validation": 4, "test": 3}.items():
        toys.corpus_for("pgc", Path("news", f"{split}.jsonl"), toys.news(count, count))
        toys.corpus_for("tav", Path("stories", f"{split}.jsonl"), toys.stories(count, count))
    toys.GRAPH.save(Path("animals.graph"))

    calls, texts = {}, {}
    for recipe in MODELS:
        examples = toys.examples_for(recipe, 3, 3)
        data = "stories" if examples[0].id == "s0" else "news"
        calls[recipe] = {"data": data, "settings": settings_for(recipe), "steps": 60}
        model = prosefold.train(recipe, out=f"models/{recipe}", quiet=True, **calls[recipe])
        texts[recipe] = dict(zip([e.source for e in examples], toys.texts_of(model, examples)))  # noqa: B905

    systems = ["pgc", "summarizer"]
    settings = {f"{r}:{name}": value for r in systems for name, value in settings_for(r).items()}
    calls["compare"] = {"data": "news", "epochs": 4, "later_epochs": 1, "settings": settings}
    prosefold.compare(systems, out="table", quiet=True, **calls["compare"])
    with open_ratings(Path("table")) as ratings:
        for score in (2, 5):
            ratings.add("first", ratings.next_for("first")["item"], {"readability": score})

    loop.SAVE_SECONDS, loop.Trainer._step = 0, stop_in_the_last_stage(loop.Trainer._step)
    for recipe in STOPPED:
        with suppress(KeyboardInterrupt):
            prosefold.train(recipe, out=f"stopped/{recipe}", quiet=True, **calls[recipe])
    Path("made.json").write_text(json.dumps({"calls": calls, "texts": texts}))


if __name__ == "__main__":
    with tarfile.open(sys.argv[1], "w:xz") as archive, TemporaryDirectory() as folder:
        os.chdir(folder)
        make()
        unneeded = [Path("table/report.html"), *Path("models").glob("*/stages")]
        for path in sorted(Path().rglob("*")):
            if path.is_file() and not any(map(path.is_relative_to, unneeded)):
                archive.add(path)
