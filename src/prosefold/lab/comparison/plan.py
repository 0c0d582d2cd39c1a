"""Which runs a comparison needs, and which of them begin alike."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from prosefold.lab.training.run_folder import HeadStart, RunFolder
from prosefold.recipes import built_in, load_recipe
from prosefold.recipes.schema import (
    DiscriminatorStage,
    LikelihoodStage,
    PolicyStage,
    Recipe,
    Stage,
)
from prosefold.support.errors import UserError
from prosefold.support.notes import note

CONTROL = "+likelihood"


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    seed: int
    folder: RunFolder
    start: HeadStart | None
    of_first_seed: tuple[str, ...]  # stages, which have their rows already


def runs_for(recipes: Sequence[Recipe], seeds: int, pretrain_once: bool, out: Path) -> list[Run]:
    """Each comes after the one that it starts from."""
    runs: list[Run] = []
    for seed in range(seeds):
        shares = seed > 0 and pretrain_once
        earlier = [(pretraining_of(r.recipe), r.folder) for r in runs if shares and _leads(r)]
        for recipe in recipes:
            if shares and not (is_control(recipe) or control_for(recipe)):
                continue
            folder = RunFolder(runs_of(recipe, out) / f"seed-{seed}", keeps_stages=True)
            shared = tuple(pretraining_of(recipe).stages) if shares else ()
            runs.append(Run(recipe, seed, folder, _head_start(recipe, earlier), shared))
            earlier.append((recipe, folder))
    return runs


def _leads(run: Run) -> bool:
    return run.seed == 0 and not is_control(run.recipe)


def _head_start(recipe: Recipe, earlier: list[tuple[Recipe, RunFolder]]) -> HeadStart | None:
    starts = [(shared_stages(recipe, other), folder) for other, folder in earlier]
    stages, folder = max(starts, key=lambda start: len(start[0]), default=((), None))
    if not stages or folder is None:
        return None
    return HeadStart(folder, stages, uses_critic([recipe.stages[name] for name in stages]))


def is_control(recipe: Recipe) -> bool:
    return recipe.name.endswith(CONTROL)


def is_recipe(name: str) -> bool:
    return name in built_in() or name.lower().endswith(".toml")


def under_present_names(
    names: list[str], settings: Mapping[str, object], out: Path
) -> tuple[list[str], Mapping[str, object]]:
    """In a comparison that release 0.2 began, `summarizer` is what is now `rewriter`."""
    if "summarizer" not in names or not _has_former_summarizer(out):
        return names, settings
    note(f"the summarizer that {out} holds is now called rewriter, and goes on under that name")
    renamed = {re.sub("^summarizer:", "rewriter:", key): value for key, value in settings.items()}
    return ["rewriter" if name == "summarizer" else name for name in names], renamed


def runs_of(recipe: Recipe, out: Path) -> Path:
    """The folder that holds one for each seed."""
    if recipe.name.removesuffix(CONTROL) == "rewriter" and _has_former_summarizer(out):
        return out / "runs" / recipe.name.replace("rewriter", "summarizer")
    return out / "runs" / recipe.name


def _has_former_summarizer(out: Path) -> bool:
    return RunFolder(out / "runs" / "summarizer" / "seed-0").holds_former_summarizer


def recipes_for(
    names: Sequence[str], size: str, settings: Mapping[str, object], out: Path
) -> list[Recipe]:
    """A setting is for all the recipes or, written `RECIPE:FIELD`, for one."""
    former = any(RunFolder(path).has_former_defaults for path in out.glob("runs/*/*"))
    scoped = [(*key.rpartition(":")[::2], value) for key, value in settings.items()]
    if unknown := {scope for scope, _, _ in scoped} - {"", *(Path(name).stem for name in names)}:
        raise UserError(f"a setting is for {min(unknown)}, which is not among the recipes")
    own = [{f: v for scope, f, v in scoped if scope in ("", Path(name).stem)} for name in names]
    return [load_recipe(n, size, changes, former) for n, changes in zip(names, own, strict=True)]


def stages_of(recipe: Recipe) -> dict[str, Stage]:
    return {name: stage for name, stage in recipe.stages.items() if stage.share}


def with_budget(recipe: Recipe, rows: int, epochs: float | None, later: float | None) -> Recipe:
    """Its first stage sees `epochs` times `rows` examples, and each other one `later` times.

    A stage that trains only the discriminator keeps its own budget.
    """
    stages = {}
    for number, (name, stage) in enumerate(stages_of(recipe).items()):
        passes = later if number else epochs
        if passes and not isinstance(stage, DiscriminatorStage):
            stage = stage.changed(epochs=0, steps=math.ceil(passes * rows / stage.batch))
        stages[name] = stage
    return recipe.changed(stages=stages)


def control_for(recipe: Recipe) -> Recipe | None:
    """The same steps, batches and rates, all spent on likelihood."""
    stages = stages_of(recipe)
    if all(isinstance(stage, LikelihoodStage) for stage in stages.values()):
        return None
    plain = {
        name: _on_likelihood(stage)
        for name, stage in stages.items()
        if not isinstance(stage, DiscriminatorStage)
    }
    return recipe.changed(name=recipe.name + CONTROL, stages=plain)


def _on_likelihood(stage: Stage) -> LikelihoodStage:
    """With the same latents, and as many updates on each batch."""
    if isinstance(stage, LikelihoodStage):
        return stage
    alternates = isinstance(stage, PolicyStage) and stage.alternate
    return LikelihoodStage(
        objective="likelihood",
        teacher=alternates or not isinstance(stage, PolicyStage),
        updates=1 + alternates,
        **stage.model_dump(include=set(Stage.model_fields)),
    )


def pretraining_of(recipe: Recipe) -> Recipe:
    """Only the stages of likelihood that come first."""
    first = takewhile(lambda named: not uses_critic([named[1]]), stages_of(recipe).items())
    return recipe.changed(stages=dict(first))


def shared_stages(first: Recipe, second: Recipe) -> tuple[str, ...]:
    """The first stages that would end with the same weights in both."""
    own = {"name", "description", "stages", "critic"}
    if first.model_dump(exclude=own) != second.model_dump(exclude=own):
        return ()
    shared = []
    for one, other in zip(stages_of(first).items(), stages_of(second).items(), strict=False):
        if one != other or (first.critic != second.critic and uses_critic([one[1]])):
            break
        shared.append(one[0])
    return tuple(shared)


def uses_critic(stages: Sequence[Stage]) -> bool:
    return not all(isinstance(stage, LikelihoodStage) for stage in stages)
