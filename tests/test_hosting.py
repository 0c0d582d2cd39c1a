"""prosefold inside another program: what it leaves alone, its types, threads and processes."""

import json
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import pytest
from toys import RECIPES, backbone, news, stories, tiny_settings, untrained, write_corpus

import prosefold
from prosefold import api
from prosefold.lab.engines.opening import engine_of, model_of
from prosefold.recipes import load_recipe
from prosefold.runtime.folder import Config

HOST = """
import logging, os, random, sys
import huggingface_hub, numpy, peft, torch, transformers

def state():
    loggers = [logging.getLogger(name) for name in (None, "transformers", "huggingface_hub")]
    return {
        "environment": dict(os.environ),
        "seeds": (random.getstate(), numpy.random.get_state()[1].tolist()),
        "torch": (torch.get_rng_state().tolist(), torch.get_num_threads()),
        "logging": [(logger.level, logger.handlers[:]) for logger in loggers],
        "bars": huggingface_hub.utils.are_progress_bars_disabled(),
    }

transformers.logging.disable_progress_bar()
before = state()
import prosefold, prosefold.support.memory
prosefold.support.memory.keep_freed_memory = None
for name in sys.argv[1:]:
    next(prosefold.load(name).stream(["A dog slept."], words=5))
print([name for name, value in state().items() if value != before[name]])
"""


def test_importing_loading_and_running_leave_the_process_as_it_was():
    names = "summarizer", "rewriter", "writer", f"hf:{backbone('essay')}"
    ours = ("ONEDNN", "LRU_CACHE", "TRANSFORMERS")  # that the command set in other tests
    clean = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run([sys.executable, "-c", HOST, *names], env=clean, capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"[]", b"")


def model_named(name):
    if name.startswith("hf:"):
        return prosefold.load(f"hf:{backbone(name[3:])}")
    if not name.endswith("-lm"):
        return prosefold.load(name)
    recipe = load_recipe(name, settings=tiny_settings(name))
    generator = untrained(name, (stories if recipe.writes_essays else news)(9)).float()
    generator.finish_training()
    return model_of(engine_of(Config(recipe=recipe, search=recipe.search), generator))


@pytest.mark.parametrize(
    "name",
    ["summarizer", "rewriter", "writer", "summarizer-lm", "writer-lm", "hf:summary", "hf:essay"],
)
def test_threads_and_a_pickled_copy_give_what_one_thread_gives(name):
    model = model_named(name)
    sources = [row.source for row in (stories if model.task == "essay" else news)(12)]
    options = {"words": 6} | ({"temperature": 1} if name.startswith("hf:") else {})

    def result(source, model=model):
        return next(model.stream([source], **options))

    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(result, sources))
    assert together == list(map(result, sources))
    assert result(sources[0], pickle.loads(pickle.dumps(model))) == together[0]


def test_the_dask_example_in_the_docs(tmp_path, summarizer):
    page = (Path(__file__).parent.parent / "docs" / "embedding.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(import json\n.*?)```", page, re.DOTALL)
    rows = news(6)
    for part in (0, 1):
        write_corpus(tmp_path / "news" / f"{part}.jsonl", rows[3 * part :][:3], ("id", "article"))
    local = 'Client(n_workers=2, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=ONLY)'
    only = 'ONLY = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}\n'
    (tmp_path / "job.py").write_text(only + example.replace("Client()", local))
    subprocess.run([sys.executable, "job.py"], cwd=tmp_path, check=True, timeout=250)
    written = "".join(path.read_text() for path in sorted(tmp_path.glob("summaries/*.jsonl")))
    expected = [{"id": row.id, "summary": summarizer.summarize(row.source).text} for row in rows]
    assert list(map(json.loads, written.splitlines())) == expected


def test_the_types_name_each_recipe_under_its_task():
    names = {"summary": get_args(api.SummarizerName), "essay": get_args(api.WriterName)}
    assert [name for name in RECIPES if name not in names[load_recipe(name).task]] == []
    assert all(getattr(prosefold, name).__name__ == name for name in prosefold.__all__)


def test_the_version(run):
    assert run("--version").out == f"prosefold {prosefold.__version__}\n"
