"""A whole comparison: train what is missing, decode, score, and write the table and report."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from prosefold.corpus.example import Example
from prosefold.corpus.layouts import ESSAYS, LAYOUTS, layout_of
from prosefold.corpus.outputs import read_outputs
from prosefold.corpus.splits import named_files, read_split, read_training_data
from prosefold.lab.comparison import plan
from prosefold.lab.comparison.entries import Decoding, Entry, curve_of, has_folder
from prosefold.lab.comparison.jobs import Ground, entries_of
from prosefold.lab.comparison.report import write_report
from prosefold.lab.comparison.result import RESULT_FILE, Comparison
from prosefold.lab.comparison.scoring import EssayScoring, SummaryScoring
from prosefold.lab.comparison.splitting import SPLIT_FOLDER, Splits
from prosefold.lab.comparison.tables import write_tables
from prosefold.lab.comparison.tabulating import tabulated
from prosefold.lab.training.progress import Display
from prosefold.lab.training.run_folder import locked
from prosefold.recipes.model_settings import LeadSettings, Task
from prosefold.recipes.schema import Recipe
from prosefold.runtime.folder import folder_of
from prosefold.runtime.model import Model
from prosefold.support.errors import UserError
from prosefold.support.files import write_whole


@dataclass(frozen=True)
class Contest:
    """What is compared, and on what. docs/comparing.md explains each field."""

    recipes: list[Recipe]
    models: list[str]
    outputs: Mapping[str, Path]
    data: Path
    out: Path
    seeds: int
    pretrain_once: bool
    epochs: float | None
    later_epochs: float | None
    control: bool
    sample: int | None
    graph: Path | None
    vectors: Path | None
    source_column: str | None
    target_column: str | None
    jobs: int


def run_comparison(
    contest: Contest, load: Callable[..., Model[Any]], device: torch.device, display: Display
) -> Comparison:
    """`load` is prosefold's own."""
    task = _task_of(contest)
    _check(contest)
    layout = LAYOUTS[task]
    roles = layout.for_training(contest.source_column, contest.target_column)
    splits = _splits(contest, task)
    test, training = splits.rows["test"], splits.rows.get("train", ())
    source = contest.out / SPLIT_FOLDER if splits.made_here else contest.data
    kept = [number for number, row in enumerate(test) if row.source and row.target]
    if not kept:
        raise UserError(f"{contest.data} has no test rows with both sides filled")
    if contest.sample and contest.sample < len(kept):
        kept = sorted(random.Random(0).sample(kept, contest.sample))
    examples = [test[number] for number in kept]
    given = {n: read_outputs(path, test, layout.output) for n, path in contest.outputs.items()}
    with locked(contest.out):
        splits.claim(contest.out)
        if splits.made_here:  # in the order in which training meets it
            training = read_training_data([source], roles).given
        scoring = EssayScoring(examples, training) if task == "essay" else SummaryScoring(examples)
        entries = [Entry(scoring.baseline, scoring.trivial(), 0)]
        opener = partial(load, device=str(device), task=task)
        decoding = Decoding(contest.out / "outputs", examples, opener)
        recipes = _with_controls(contest, len(training))
        runs = plan.runs_for(recipes, contest.seeds, contest.pretrain_once, contest.out)
        ground = Ground(source, roles, contest.graph, contest.vectors, device, decoding)
        entries += entries_of(runs, ground, contest.jobs, display)
        curves = {r.recipe.name: curve_of(r.recipe, r.folder) for r in runs if r.seed == 0}
        entries += [decoding.entry(_row_name(m), m, 0, display.say) for m in contest.models]
        entries += [Entry(name, [texts[n] for n in kept]) for name, texts in given.items()]
        notes = list(_notes(contest, task, splits))
        result = tabulated(contest.data.resolve().name, task, entries, scoring, curves, notes)
        write_tables(result, contest.out)
        write_report(result, contest.out / "report.html")
        write_whole(contest.out / RESULT_FILE, result.model_dump_json(indent=1))
    display.say(f"the tables and report.html are in {contest.out}")
    return result


def _row_name(model: str) -> str:
    return f"{model}, bundled" if plan.is_recipe(model) else model


def _task_of(contest: Contest) -> Task:
    tasks = {recipe.task for recipe in contest.recipes}
    if len(tasks) > 1:
        raise UserError("some of these recipes summarize and some write; compare one kind")
    return tasks.pop() if tasks else "essay" if layout_of(contest.data) is ESSAYS else "summary"


def _check(contest: Contest) -> None:
    """Everything that can be refused before any training is."""
    names = [
        *(recipe.name for recipe in contest.recipes),
        *map(_row_name, contest.models),
        *contest.outputs,
    ]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise UserError(f"two systems are named {min(repeated)}; rename one")
    if taken := {SummaryScoring.baseline, EssayScoring.baseline} & contest.outputs.keys():
        raise UserError(f"{min(taken)} is the name of the baseline; rename those outputs")
    for name in contest.models:
        if has_folder(name):
            folder_of(name)
    found = {path.name for path in contest.out.glob("[!.]*")}
    if (
        contest.out.is_file()
        or (found and not (contest.out / ".lock").exists())
        or "run.json" in found
    ):
        raise UserError(f"{contest.out} already holds something else; choose another --out")


def _splits(contest: Contest, task: Task) -> Splits:
    layout, data = LAYOUTS[task], contest.data
    trains = any(not isinstance(recipe.model, LeadSettings) for recipe in contest.recipes)
    if named_files(data, "test"):
        roles = layout.roles(None, contest.source_column, contest.target_column)
        rows: dict[str, Sequence[Example]] = {"test": read_split(data, "test", roles)}
        if trains or (task == "essay" and named_files(data, "train")):
            rows["train"] = read_training_data([data], roles).given
        return Splits(rows, roles)
    roles = layout.for_training(contest.source_column, contest.target_column)
    if not (trains or named_files(data, "train") or (contest.out / SPLIT_FOLDER).exists()):
        return Splits.whole(data, roles)
    if contest.outputs:
        raise UserError(f"{data} has no test split for outputs to line up with; add test.csv")
    return Splits.made_of(data, roles)


def _notes(contest: Contest, task: Task, splits: Splits) -> Iterator[str]:
    if contest.pretrain_once and contest.seeds > 1:
        yield "The seeds share one run of the stages of likelihood that come first."
    if contest.jobs > 1 and contest.recipes:
        yield f"Up to {contest.jobs} runs shared the machine, so the times are longer than alone."
    if "train" in splits.rows:
        return
    if contest.models and not named_files(contest.data, "test"):
        yield "No row was held out, so a model that was trained on these rows scores too high."
    if task == "essay":
        yield "With no training essays there is no novelty, and the nearest essay is another row's."


def _with_controls(contest: Contest, rows: int) -> list[Recipe]:
    recipes = []
    for recipe in contest.recipes:
        if not isinstance(recipe.model, LeadSettings):  # it is the baseline of every table
            recipe = plan.with_budget(recipe, rows, contest.epochs, contest.later_epochs)
            control = plan.control_for(recipe) if contest.control else None
            recipes += [recipe, control] if control else [recipe]
    return recipes
