"""The public functions. Each imports what it needs, so that the tool starts without the lab."""

import math
import time
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Required, TypedDict, Unpack, overload

from prosefold.support.errors import UserError, needs_train_extra
from prosefold.support.files import stated_encoding
from prosefold.support.notes import note

if TYPE_CHECKING:
    from prosefold.graph.store import Graph
    from prosefold.lab.comparison.result import Comparison
    from prosefold.lab.engines.judge import Judge
    from prosefold.metrics.evaluation import Evaluation
    from prosefold.summarize.summarizer import Summarizer
    from prosefold.write.writer import Writer

Location = str | PathLike[str]
Task = Literal["summary", "essay"]

# For type checkers: the names of bundled models and built-in recipes, by what they give.
SummarizerName = Literal[
    "summarizer", "rewriter", "lead-3", "summarizer-lm", "abs", "pgc", "deep-rl", "gan",
    "gan-literal", "gan-article", "rewriter-gan",
]  # fmt: skip
WriterName = Literal[
    "essayist", "writer", "writer-lm", "tav", "tat", "mta", "cteg", "sctkg", "tegke",
    "tegke-latent-only", "tegke-no-critic", "tegke-no-graph", "tegke-no-latent", "writer-zh",
    "mta-literal", "tegke-strong-critic", "tegke-literal-graph", "tegke-literal-latents",
    "cteg-literal",
]  # fmt: skip


class _LoadOptions(TypedDict, total=False):
    device: str
    backbone: str | None
    graph: Location | None


@overload
def load(model: SummarizerName = ..., **options: Unpack[_LoadOptions]) -> Summarizer: ...
@overload
def load(model: WriterName, **options: Unpack[_LoadOptions]) -> Writer: ...
@overload
def load(
    model: Location, *, task: Literal["summary"], **options: Unpack[_LoadOptions]
) -> Summarizer: ...
@overload
def load(model: Location, *, task: Literal["essay"], **options: Unpack[_LoadOptions]) -> Writer: ...
@overload
def load(
    model: Location = ..., *, task: Task | None = ..., **options: Unpack[_LoadOptions]
) -> Summarizer | Writer: ...
def load(
    model: Location = "summarizer",
    *,
    device: str = "auto",
    task: Task | None = None,
    backbone: str | None = None,
    graph: Location | None = None,
) -> Summarizer | Writer:
    """Opens a bundled model by its name, a trained one by its folder, or `hf:NAME` as it is.

    A model for another `task` is refused. `backbone` and `graph` replace the essayist's own.
    """
    from prosefold.loading import open_model

    given: dict[str, Any] = {"backbone": backbone, "graph": graph and _path(graph)}
    return open_model(
        _name(model), device, task, **{key: value for key, value in given.items() if value}
    )


class _TrainOptions(TypedDict, total=False):
    data: Required[Location | Sequence[Location]]
    out: Required[Location]
    minutes: float | None
    steps: int | None
    epochs: float | None
    from_model: Location | None
    graph: Location | None
    vectors: Location | None
    size: str
    settings: Mapping[str, object] | None
    seed: int
    device: str
    source_column: str | None
    target_column: str | None
    encoding: str | None
    quiet: bool


@overload
def train(recipe: SummarizerName, **options: Unpack[_TrainOptions]) -> Summarizer: ...
@overload
def train(recipe: WriterName, **options: Unpack[_TrainOptions]) -> Writer: ...
@overload
def train(recipe: Location, **options: Unpack[_TrainOptions]) -> Summarizer | Writer: ...
def train(
    recipe: Location,
    *,
    data: Location | Sequence[Location],
    out: Location,
    minutes: float | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    from_model: Location | None = None,
    graph: Location | None = None,
    vectors: Location | None = None,
    size: str = "small",
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "auto",
    source_column: str | None = None,
    target_column: str | None = None,
    encoding: str | None = None,
    quiet: bool = False,
) -> Summarizer | Writer:
    """Trains a model into the folder `out` and returns it. The same call resumes a stopped run.

    `minutes`, `steps` and `epochs` limit the whole run, and are spread over the recipe's stages.
    `settings` changes the recipe's fields, as in `{"model.hidden": 64}`.
    """
    started = time.monotonic()
    with needs_train_extra("training"):
        from prosefold.lab import parallel
    from prosefold.corpus.layouts import LAYOUTS
    from prosefold.lab.devices import choose_device
    from prosefold.lab.engines.opening import open_for_training
    from prosefold.lab.training.budget import Budget
    from prosefold.lab.training.corpus import open_corpus
    from prosefold.lab.training.first_model import Knowledge, recipe_to_train
    from prosefold.lab.training.progress import Display
    from prosefold.lab.training.run import run_training
    from prosefold.lab.training.run_folder import RunFolder
    from prosefold.recipes import load_recipe

    run = RunFolder(_path(out))
    if recipe == "summarizer" and run.holds_former_summarizer:
        note(f"the summarizer that {out} holds is now called rewriter, and goes on under that name")
        recipe = "rewriter"
    plan = load_recipe(str(recipe), size, settings, run.has_former_defaults)
    budget = Budget().changed(minutes=minutes, steps=steps, epochs=epochs)
    if seed < 0:
        raise UserError(f"the seed must be 0 or more, not {seed}")
    if from_model is not None and any(name.startswith("model") for name in settings or ()):
        raise UserError("a fine-tuned model keeps its own model settings; leave those out")
    place = choose_device(device)
    origin = None if from_model is None else open_for_training(_name(from_model))
    paths = [_path(data)] if isinstance(data, str | PathLike) else list(map(_path, data))
    given = Knowledge(origin, _existing(graph), _existing(vectors))
    plan = recipe_to_train(plan, given)
    roles = LAYOUTS[plan.task].for_training(source_column, target_column)
    with (
        stated_encoding(encoding),
        parallel.joined(place),
        Display(quiet or not parallel.leads()) as display,
        open_corpus(paths, roles, plan.model, display.say) as corpus,
    ):
        run_training(plan, corpus, run, budget, seed, given, place, display, started)
    return load(run.path, device=device)


def evaluate(
    model: Summarizer | Writer | Location | None = None,
    *,
    data: Location,
    outputs: Location | Sequence[str] | None = None,
    limit: int | None = None,
    task: Task | None = None,
    judge: bool | str = False,
    device: str = "auto",
    source_column: str | None = None,
    target_column: str | None = None,
    id_column: str | None = None,
    output_column: str | None = None,
    encoding: str | None = None,
    **options: Any,
) -> Evaluation:
    """Scores a model, or `outputs` that any tool made, against the references in `data`.

    `limit` scores only the first rows. `options` go to the model. `task` says what `outputs` are,
    where the data's columns do not. A `judge` counts the sentences that articles do not support:
    it is an entailment model's name or folder, or True for the usual one.
    """
    from prosefold.corpus.layouts import ESSAYS, LAYOUTS, SUMMARIES, layout_of
    from prosefold.corpus.outputs import read_outputs
    from prosefold.corpus.reading import read_examples
    from prosefold.corpus.splits import named_files, read_split
    from prosefold.metrics.essays import score_essays
    from prosefold.metrics.summaries import JUDGE, score_summaries, with_support

    if (model is None) == (outputs is None):
        raise UserError("give either a model or outputs to evaluate")
    if limit is not None and limit < 1:
        raise UserError(f"the limit must be 1 or more, not {limit}")
    with stated_encoding(encoding):
        if task is None and str(model).startswith("hf:"):
            task = "essay" if layout_of(_path(data)) is ESSAYS else "summary"
        held = load(model, device=device, task=task) if isinstance(model, str | PathLike) else model
        task = task if held is None else held.task
        layout = LAYOUTS[task] if task else layout_of(_path(data))
        if judge and layout is not SUMMARIES:
            raise UserError("a judge reads summaries, not essays; leave it out")
        judge_name = JUDGE if judge is True else judge
        believes = _open_judge(judge_name, device) if judge_name else None
        roles = layout.roles(id_column, source_column, target_column)
        rows = read_split(_path(data), "test", roles)
        scored = [number for number, row in enumerate(rows[:limit]) if row.target]
        if not scored:
            raise UserError(f"{data} has no references to score against")
        if held is not None:
            texts = [str(text) for text in held.stream((rows[n].source for n in scored), **options)]
        else:
            assert outputs is not None
            if isinstance(outputs, str | PathLike):
                outputs = read_outputs(_path(outputs), rows, layout.output.named(output_column))
            if len(outputs) != len(rows):
                raise UserError(
                    f"{len(outputs)} outputs for {len(rows)} examples; give one for each"
                )
            texts = [str(outputs[number]) for number in scored]
        examples, skipped = [rows[n] for n in scored], len(rows[:limit]) - len(scored)
        if layout is SUMMARIES:
            evaluation = score_summaries(texts, examples, skipped)
            if believes is None:
                return evaluation
            beliefs = believes(texts, [example.source for example in examples])
            return with_support(evaluation, beliefs, str(judge_name))
        training = read_examples(named_files(_path(data), "train"), roles)
        return score_essays(texts, examples, training, skipped)


def compare(
    systems: Location | Sequence[Location],
    *,
    data: Location,
    out: Location,
    models: Sequence[Location] = (),
    seeds: int = 1,
    pretrain_once: bool = False,
    epochs: float | None = None,
    later_epochs: float | None = None,
    control: bool = False,
    sample: int | None = None,
    outputs: Mapping[str, Location] | None = None,
    graph: Location | None = None,
    vectors: Location | None = None,
    size: str = "small",
    settings: Mapping[str, object] | None = None,
    device: str = "auto",
    jobs: int = 1,
    source_column: str | None = None,
    target_column: str | None = None,
    encoding: str | None = None,
    quiet: bool = False,
) -> Comparison:
    """Trains the recipes among `systems`, and scores them beside any models and `outputs`.

    The tables and the report go into the folder `out`. The same call resumes a stopped comparison.
    """
    with needs_train_extra("comparing"):
        from prosefold.lab.comparison.run import Contest, run_comparison
    from prosefold.lab.comparison.plan import is_recipe, recipes_for, under_present_names
    from prosefold.lab.devices import choose_device
    from prosefold.lab.training.progress import Display

    counts = {
        "seeds": seeds,
        "epochs": epochs,
        "later_epochs": later_epochs,
        "sample": sample,
        "jobs": jobs,
    }
    for name, count in counts.items():
        if count is not None and not 0 < count < math.inf:
            raise UserError(f"{name} must be above 0, not {count}")
    names = list(map(str, [systems] if isinstance(systems, str | PathLike) else systems))
    names, settings = under_present_names(names, settings or {}, _path(out))
    as_they_are = [name for name in names if not is_recipe(name)]
    as_they_are += [str(model) for model in models if model != "lead-3"]  # it is in every table
    contest = Contest(
        recipes_for(list(filter(is_recipe, names)), size, settings, _path(out)),
        as_they_are,
        {name: _path(path) for name, path in (outputs or {}).items()},
        _path(data), _path(out), seeds, pretrain_once, epochs, later_epochs, control, sample,
        _existing(graph), _existing(vectors), source_column, target_column, jobs,
    )  # fmt: skip
    with stated_encoding(encoding), Display(quiet) as display:
        return run_comparison(contest, load, choose_device(device), display)


def build_graph(
    edges: Location, *, out: Location, language: str = "en", encoding: str | None = None
) -> Graph:
    """Stores a graph from ConceptNet 5's dump, or from a table of heads, relations and tails."""
    from prosefold.graph.reading import open_graph
    from prosefold.graph.store import is_store

    store = _path(out)
    if store.exists() and (store.is_dir() or not is_store(store)):
        raise UserError(f"{out} already holds something else; choose another --out")
    with stated_encoding(encoding):
        graph = open_graph(_path(edges), language)
    graph.save(store)
    return graph


def _open_judge(name: str, device: str) -> Judge:
    with needs_train_extra("a judge"):
        from prosefold.lab.engines.judge import Judge
    from prosefold.lab.devices import choose_device

    return Judge(name, choose_device(device))


def _name(model: Location) -> str | Path:
    """Only a string can name a bundled model."""
    return model if isinstance(model, str) else Path(model)


def _path(location: Location) -> Path:
    return Path(location).expanduser()


def _existing(location: Location | None) -> Path | None:
    if location is not None and not _path(location).is_file():
        raise UserError(f"there is no file {location}; check the path")
    return None if location is None else _path(location)
