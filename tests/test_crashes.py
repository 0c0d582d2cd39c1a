"""Real processes, stopped by real signals and a real limit on file size."""

import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from toys import corpus_for, examples_for, log_of, news, same_weights, train_tiny, write_corpus

import prosefold
from prosefold import UserError
from prosefold.cli import main
from prosefold.corpus.layouts import SUMMARIES
from prosefold.lab.training import loop
from prosefold.lab.training.corpus import open_corpus
from prosefold.recipes import load_recipe

# A fork starts at once, where a new interpreter would spend seconds on imports.
FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def train_until_killed(recipe, data, out, options, reached, step):
    """Saves at every step, so that many kills land inside a save."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    take_step, loop.SAVE_SECONDS = loop.Trainer._step, 0

    def announce(trainer, *arguments):
        if (trainer.position.stage, trainer.position.step) >= step:
            reached.set()
        if trainer.position.stage == len(trainer.stages) - 1 and arguments[-1] > 0.9:
            time.sleep(60)  # however late the signal is, the run must not finish
        return take_step(trainer, *arguments)

    loop.Trainer._step = announce
    if step == (0, -1):
        reached.set()
    try:
        train_tiny(recipe, data, out, **options)
    except KeyboardInterrupt:
        os._exit(130)
    reached.set()


@pytest.mark.parametrize("recipe", ["gan", "tegke", "writer"])
def test_after_20_kills_a_run_ends_as_an_unbroken_one(recipe, tmp_path):
    data, chance = (
        corpus_for(recipe, tmp_path / "rows.jsonl", examples_for(recipe, 30)),
        random.Random(0),
    )
    stages = list(load_recipe(recipe).stages)
    steps = 80 // len(stages)
    options = {"settings": {f"stages.{name}.share": 1 for name in stages}, "steps": 80}
    train_tiny(recipe, data, tmp_path / "unbroken", **options)
    places = [(0, -1), (0, 0), *(divmod(n, steps) for n in range(4, 76, 4))]
    for number, place in enumerate(places):
        reached = FORK.Event()
        arguments = recipe, data, tmp_path / "killed", options, reached, place
        process = FORK.Process(target=train_until_killed, args=arguments)
        process.start()
        assert reached.wait(60)
        time.sleep(chance.uniform(0, 0.03))
        os.kill(process.pid, signal.SIGINT if number % 5 == 4 else signal.SIGKILL)
        process.join(5)
        process.kill()
        process.join()
        assert process.exitcode != 0
    train_tiny(recipe, data, tmp_path / "killed", **options)
    runs = tmp_path / "unbroken", tmp_path / "killed"
    for part in [".", *(f"stages/{name}" for name in stages)]:
        assert same_weights(*(prosefold.load(run / part) for run in runs))
    first, second = ([r | {"seconds": 0} for r in log_of(run, "validation")] for run in runs)
    assert first == second and not list(runs[1].rglob("*.partial"))


def hold_a_corpus(data, opened):
    with open_corpus([data], SUMMARIES.roles(None, None, None), None, print):
        opened.set()
        time.sleep(60)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_file_is_open_when_its_folder_is_removed(pairs, tmp_path, monkeypatch):
    """Windows would refuse."""
    remove, held = shutil.rmtree, {}

    def removing(folder, **options):
        names = [os.path.realpath(entry) for entry in Path("/proc/self/fd").iterdir()]
        names += Path("/proc/self/maps").read_text().split()
        held[str(folder)] = [name for name in names if name.startswith(f"{folder}/")]
        remove(folder, **options)

    monkeypatch.setattr(shutil, "rmtree", removing)
    train_tiny("rewriter", pairs, tmp_path / "run", steps=1)
    assert any("prosefold-corpus" in folder for folder in held) and not any(held.values())


def test_a_killed_small_run_leaves_no_text_and_the_next_run_tidies_up(pairs, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    process = FORK.Process(target=hold_a_corpus, args=(pairs, opened := FORK.Event()))
    process.start()
    assert opened.wait(60)
    train_tiny("lead-3", pairs, tmp_path / "meanwhile")
    process.kill()
    process.join()
    assert any(map(os.path.isdir, temporary.iterdir()))
    assert not any(path.stat().st_size > 100 for path in temporary.rglob("*") if path.is_file())
    train_tiny("lead-3", pairs, tmp_path / "next")
    assert not list(temporary.glob("prosefold*"))


def with_a_full_disk(room, arguments):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    os._exit(main([str(argument) for argument in arguments]))


def test_a_full_disk_leaves_the_old_output_whole(tmp_path, run):
    data, out = write_corpus(tmp_path / "rows.csv", news(3000)), tmp_path / "out.jsonl"
    out.write_text("earlier")
    command = "summarize", "--model", "lead-3", "--data", data, "--out", out
    process = FORK.Process(target=with_a_full_disk, args=(100_000, command))
    process.start()
    process.join()
    assert process.exitcode == 1 and out.read_text() == "earlier"
    assert run(*command).code == 0 and len(out.read_text().splitlines()) == 3000
    assert sorted(tmp_path.iterdir()) == [out, data]  # the unfinished rows were taken up


def test_a_damaged_or_newer_run_is_named(pairs, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Trainer, "_has_time_to_validate", stop)
        train_tiny("rewriter", pairs, tmp_path / "run", steps=2)
    checkpoint, about = tmp_path / "run" / "checkpoint.safetensors", tmp_path / "run" / "run.json"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    with pytest.raises(UserError, match=r"checkpoint\.safetensors is damaged"):
        train_tiny("rewriter", pairs, tmp_path / "run", steps=2)
    about.write_text(about.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(UserError, match="newer prosefold"):
        train_tiny("rewriter", pairs, tmp_path / "run", steps=2)


def test_workers_end_when_their_parent_is_killed():
    program = (
        "import time; from prosefold.support.workers import in_parts;"
        "in_parts(lambda _: (print('busy', flush=True), time.sleep(90)), [1, 2], 2)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        assert parent.stdout.readline().startswith(b"busy")
        parent.kill()
        parent.communicate(timeout=45)  # the workers hold its output open for as long as they live
