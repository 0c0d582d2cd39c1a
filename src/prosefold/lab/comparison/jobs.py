"""Carrying out a comparison's runs: each is trained, then decoded."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from prosefold.corpus.columns import Role
from prosefold.lab.comparison.entries import Decoding, Entry
from prosefold.lab.comparison.plan import Run
from prosefold.lab.training.budget import Budget
from prosefold.lab.training.corpus import open_corpus
from prosefold.lab.training.first_model import Knowledge
from prosefold.lab.training.progress import Display
from prosefold.lab.training.run import run_training
from prosefold.recipes.model_settings import TopicSettings
from prosefold.support.files import STATED_ENCODING, stated_encoding
from prosefold.support.workers import when_ready


@dataclass(frozen=True)
class Ground:
    """What all the runs have in common."""

    data: Path
    roles: Sequence[Role]
    graph: Path | None
    vectors: Path | None
    device: torch.device
    decoding: Decoding


def entries_of(runs: Sequence[Run], ground: Ground, jobs: int, display: Display) -> list[Entry]:
    """In the order of `runs`, however many `jobs` carry them out."""
    seeded = any(run.seed for run in runs)
    titles = [run.recipe.name + f", seed {run.seed}" * seeded for run in runs]
    made: dict[int, list[Entry]] = {}
    if jobs == 1:
        for number, run in enumerate(runs):
            display.say(f"== {titles[number]}")
            made[number] = _carry_out(run, ground, display)
    else:
        folders = [run.folder for run in runs]
        waits_for = [folders.index(run.start.run) if run.start else None for run in runs]
        work = partial(_in_worker, ground, STATED_ENCODING.get())
        display.say(f"{len(runs)} runs, {jobs} at a time; each has its log in metrics.jsonl")
        for number, entries in when_ready(work, runs, waits_for, jobs):
            made[number] = entries
            display.say(f"finished {len(made)} of {len(runs)}: {titles[number]}")
    return [entry for number in sorted(made) for entry in made[number]]


def _in_worker(ground: Ground, encoding: str | None, run: Run) -> list[Entry]:
    with stated_encoding(encoding):
        return _carry_out(run, ground, Display(quiet=True))


def _carry_out(run: Run, ground: Ground, display: Display) -> list[Entry]:
    recipe, began = run.recipe, time.monotonic()
    reads_graph = isinstance(recipe.model, TopicSettings) and recipe.model.hops
    given = Knowledge(None, ground.graph if reads_graph else None, ground.vectors, run.start)
    with open_corpus([ground.data], ground.roles, recipe.model, display.say) as corpus:
        run_training(
            recipe, corpus, run.folder, Budget(), run.seed, given, ground.device, display, began
        )
    return ground.decoding.stage_entries(run, display.say)
