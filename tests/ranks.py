"""What each of the processes that test_processes.py starts under torchrun does."""

import sys
from pathlib import Path

import torch
from toys import tiny_settings, train_tiny

from prosefold import UserError
from prosefold.cli import main
from prosefold.lab import parallel
from prosefold.lab.training import loop
from prosefold.recipes import load_recipe

ADVERSARIAL, LIKELIHOOD = ["gan", "tegke", "cteg"], ["rewriter", "writer"]


def first_stage_only(recipe, batch):
    first, *later = load_recipe(recipe, settings=tiny_settings(recipe)).stages
    own = {"batch": batch, "dropout": False, "optimizer": "adagrad", "learning_rate": 0.1}
    settings = {f"stages.{first}.{name}": value for name, value in own.items()}
    if recipe == "writer":  # each process would draw its own rows for the student
        settings["model.student_share"] = 0
    return settings | {f"stages.{name}.share": 0 for name in later}, first


def work(folder):
    run_stage, ends = loop.Trainer._run_stage, {}

    def keep_weights(trainer, name, stored):
        run_stage(trainer, name, stored)
        for network, module in trainer.networks.items():
            weights = torch.cat([weight.detach().flatten() for weight in module.parameters()])
            ends[f"{trainer.recipe.name} {name} {network}"] = weights

    loop.Trainer._run_stage = keep_weights
    for recipe in ADVERSARIAL:
        shares = {f"stages.{name}.share": 1 for name in load_recipe(recipe).stages}
        train_tiny(recipe, folder / f"{recipe}.csv", folder / recipe, shares, steps=12)
    torch.save(ends, folder / f"ends-{parallel.rank()}.pt")
    for recipe in LIKELIHOOD:
        train_tiny(
            recipe,
            folder / f"{recipe}.csv",
            folder / recipe,
            first_stage_only(recipe, 4)[0],
            epochs=2,
        )
    try:
        train_tiny("gan", folder / "gan.csv", folder / "gan", steps=13)
    except UserError as error:
        (folder / f"refusal-{parallel.rank()}").write_text(str(error))
    for command, model in (("summarize", "rewriter"), ("write", "writer")):
        files = ["--data", str(folder / f"{model}.csv"), "--out", str(folder / f"{model}.jsonl")]
        assert main([command, "--model", model, *files]) == 0


if __name__ == "__main__":
    with parallel.joined(torch.device("cpu")):
        work(Path(sys.argv[1]))
