"""Finding a model by its name or folder. Nothing is ever downloaded."""

from pathlib import Path

import torch

from prosefold.errors import UserError
from prosefold.models.contract import Generator
from prosefold.models.folder import CONFIG_FILE, Config, load_model
from prosefold.recipes import load_recipe
from prosefold.tasks.model import Model
from prosefold.tasks.summarizer import Summarizer
from prosefold.tasks.writer import Writer

_BUNDLED = Path(__file__).parent.parent / "bundled"


def open_model(name: str | Path, device: torch.device) -> Model:
    """A folder that holds a model, or else the name of one that needs no folder of the user's."""
    bundled = sorted(path.parent.name for path in _BUNDLED.glob(f"*/{CONFIG_FILE}"))
    folder = Path(name).expanduser()
    if not (folder / CONFIG_FILE).is_file():
        if (folder / "run.json").is_file():
            raise UserError(f"the run in {name} is not finished; repeat its command to resume it")
        if name == "lead-3":
            recipe = load_recipe(name)
            return model_of(Config(recipe=recipe, search=recipe.search), None)
        if name not in bundled:
            names = ", ".join([*bundled, "lead-3"])
            raise UserError(f"there is no model at {name}; give a model's folder or one of {names}")
        folder = _BUNDLED / name
    config, generator = load_model(folder)
    return model_of(config, generator and generator.to(device))


def model_of(config: Config, generator: Generator | None) -> Model:
    task = Writer if config.recipe.writes_essays else Summarizer
    return task(config, generator)
