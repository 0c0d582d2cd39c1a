"""Finding a model by its name or folder. Only a pretrained backbone is ever downloaded."""

from pathlib import Path

import torch

from prosefold.errors import UserError
from prosefold.models.contract import Generator
from prosefold.models.folder import CONFIG_FILE, Config, load_model
from prosefold.recipes import load_recipe
from prosefold.recipes.model_settings import BackboneSettings, Task
from prosefold.tasks.lead import Lead
from prosefold.tasks.model import Model
from prosefold.tasks.trainable import Trainable
from prosefold.tasks.word_summarizer import WordSummarizer
from prosefold.tasks.word_writer import WordWriter

HUB = "hf:"
_BUNDLED = Path(__file__).parent.parent / "bundled"


@torch.inference_mode(False)  # weights made under it keep no count of their changes
def open_model(name: str | Path, device: torch.device, task: Task | None = None) -> Model:
    """A folder that holds a model, or else the name of one that needs no folder of the user's."""
    if isinstance(name, str) and name.startswith(HUB):
        return _hub_model(name.removeprefix(HUB), device, task)
    if name == "lead-3" and not Path(name, CONFIG_FILE).is_file():
        recipe = load_recipe(name)
        model: Model = Lead(Config(recipe=recipe, search=recipe.search))
    else:
        config, generator = load_model(folder_of(name))
        if generator is not None:
            generator.to(device).finish_training()
        model = Lead(config) if generator is None else model_of(config, generator)
    if task and task != model.task:
        other = "summarize" if task == "essay" else "write"
        raise UserError(f"the model {name} is for another task; use `prosefold {other}`")
    return model


def open_for_training(name: str | Path) -> Trainable:
    config, generator = (None, None) if _needs_no_folder(name) else load_model(folder_of(name))
    if config is None or generator is None:
        raise UserError(f"{name} has no weights of prosefold's to train further")
    return model_of(config, generator)


def folder_of(name: str | Path) -> Path:
    folder = Path(name).expanduser()
    if (folder / CONFIG_FILE).is_file():
        return folder
    if (folder / "run.json").is_file():
        raise UserError(f"the run in {name} is not finished; repeat its command to resume it")
    bundled = sorted(path.parent.name for path in _BUNDLED.glob(f"*/{CONFIG_FILE}"))
    if name not in bundled:
        names = ", ".join([*bundled, "lead-3", f"{HUB}NAME"])
        raise UserError(f"there is no model at {name}; give a model's folder or one of {names}")
    return _BUNDLED / name


def model_of(config: Config, generator: Generator) -> Trainable:
    essays = config.recipe.writes_essays
    if not isinstance(config.recipe.model, BackboneSettings):
        return (WordWriter if essays else WordSummarizer)(config, generator)
    from prosefold.tasks.adapted import AdaptedSummarizer, AdaptedWriter

    return (AdaptedWriter if essays else AdaptedSummarizer)(config, generator)


def _needs_no_folder(name: str | Path) -> bool:
    return name == "lead-3" or str(name).startswith(HUB)


def _hub_model(name: str, device: torch.device, task: Task | None) -> Model:
    """Unless it is told its `task`, a sequence-to-sequence model summarizes and others write."""
    from prosefold.backbones.loading import open_backbone
    from prosefold.tasks.hub import HubSummarizer, HubWriter

    backbone = open_backbone(name, "writer" if task == "essay" else "summarizer")
    summarizes = task == "summary" if task else backbone.is_seq2seq
    return (HubSummarizer if summarizes else HubWriter)(backbone, device)
