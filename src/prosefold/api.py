"""load, train and evaluate. torch is imported only once the arguments have been checked."""

import time
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prosefold.corpus.columns import ARTICLE, ID, SUMMARY, SUMMARY_OUTPUT
from prosefold.corpus.outputs import read_outputs
from prosefold.corpus.splits import read_split, read_training_data
from prosefold.errors import UserError

if TYPE_CHECKING:
    from prosefold.metrics.evaluation import Evaluation
    from prosefold.tasks.model import Model

Location = str | PathLike[str]


def load(model: Location = "summarizer", *, device: str = "auto") -> Any:
    """Opens a bundled model by name, or a trained one by its folder: a `Summarizer`."""
    from prosefold.devices import choose_device
    from prosefold.tasks.loading import open_model

    return open_model(model if isinstance(model, str) else Path(model), choose_device(device))


def train(
    recipe: Location,
    *,
    data: Location | Sequence[Location],
    out: Location,
    minutes: float | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    from_model: Location | None = None,
    size: str = "small",
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "auto",
    source_column: str | None = None,
    target_column: str | None = None,
    quiet: bool = False,
) -> Any:
    """Trains a model into the folder `out` and returns it. The same call resumes a stopped run.

    `minutes`, `steps` and `epochs` limit the whole run, and are spread over the recipe's stages.
    `settings` changes the recipe's fields, as in `{"model.hidden": 64}`.
    """
    started = time.monotonic()
    from prosefold.devices import choose_device
    from prosefold.recipes import load_recipe
    from prosefold.training.budget import Budget
    from prosefold.training.progress import Display
    from prosefold.training.run import run_training
    from prosefold.training.run_folder import RunFolder

    plan = load_recipe(str(recipe), size, settings)
    budget = Budget().changed(minutes=minutes, steps=steps, epochs=epochs)
    if seed < 0:
        raise UserError(f"the seed must be 0 or more, not {seed}")
    place = choose_device(device)
    origin = None if from_model is None else load(from_model, device="cpu")
    paths = [_path(data)] if isinstance(data, str | PathLike) else list(map(_path, data))
    roles = ID, ARTICLE.named(source_column), SUMMARY.named(target_column)
    corpus = read_training_data(paths, roles)
    with Display(quiet) as display:
        run = RunFolder(_path(out))
        return run_training(plan, corpus, run, budget, seed, origin, place, display, started)


def evaluate(
    model: "Model | Location | None" = None,
    *,
    data: Location,
    outputs: Location | Sequence[str] | None = None,
    limit: int | None = None,
    device: str = "auto",
    source_column: str | None = None,
    target_column: str | None = None,
    id_column: str | None = None,
    output_column: str | None = None,
    **options: Any,
) -> "Evaluation":
    """Scores a model, or `outputs` that any tool made, against the references in `data`.

    `limit` scores only the first rows. `options` go to the model's `summarize`.
    """
    from prosefold.metrics.summaries import score_summaries

    if (model is None) == (outputs is None):
        raise UserError("give either a model or outputs to evaluate")
    if limit is not None and limit < 1:
        raise UserError(f"the limit must be 1 or more, not {limit}")
    held = load(model, device=device) if isinstance(model, str | PathLike) else model
    roles = ID.named(id_column), ARTICLE.named(source_column), SUMMARY.named(target_column)
    rows = read_split(_path(data), "test", roles)
    scored = [number for number, row in enumerate(rows[:limit]) if row.target]
    if not scored:
        raise UserError(f"{data} has no references to score against")
    if held is not None:
        texts = [str(text) for text in held.stream((rows[n].source for n in scored), **options)]
    else:
        assert outputs is not None
        if isinstance(outputs, str | PathLike):
            outputs = read_outputs(_path(outputs), rows, SUMMARY_OUTPUT.named(output_column))
        if len(outputs) != len(rows):
            raise UserError(f"{len(outputs)} outputs for {len(rows)} examples; give one for each")
        texts = [str(outputs[number]) for number in scored]
    return score_summaries(texts, [rows[n] for n in scored], len(rows[:limit]) - len(scored))


def _path(location: Location) -> Path:
    return Path(location).expanduser()
