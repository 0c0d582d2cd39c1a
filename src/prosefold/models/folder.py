"""A model on disk: one folder with its config, weights, vocabulary and card. Nothing is pickled."""

import json
from pathlib import Path
from typing import Literal

import safetensors.torch
import torch
from pydantic import ValidationError
from safetensors import SafetensorError

from prosefold.errors import UserError, check_format
from prosefold.files import write_whole
from prosefold.models.contract import Generator
from prosefold.models.kinds import build_generator, codec_class
from prosefold.recipes.model_settings import LeadSettings
from prosefold.recipes.schema import Recipe, SearchSettings
from prosefold.recipes.settings import Settings, first_problem

FORMAT = 1
CONFIG_FILE, WEIGHTS_FILE = "config.json", "weights.safetensors"


class Config(Settings):
    format: Literal[1] = 1
    recipe: Recipe
    search: SearchSettings  # the recipe's, with the lengths that training fitted
    shortest_source: int = 0  # an article of fewer tokens is its own summary
    common_share: float = 0  # of common words in a training text: far fewer mean another language


def stored_weights(config: Config, generator: Generator) -> dict[str, torch.Tensor]:
    """A copy of the weights, in the precision that the recipe stores them in."""
    dtype = getattr(torch, config.recipe.storage)
    return {name: weight.to(dtype, copy=True) for name, weight in generator.state_dict().items()}


def save_model(folder: Path, config: Config, generator: Generator | None) -> None:
    """The config goes last: a folder that has one is whole."""
    if generator is not None:
        generator.codec.save(folder)
        write_whole(
            folder / WEIGHTS_FILE, safetensors.torch.save(stored_weights(config, generator))
        )
    write_whole(folder / CONFIG_FILE, config.model_dump_json(indent=2) + "\n")


def load_model(folder: Path) -> tuple[Config, Generator | None]:
    try:
        stored = json.loads((folder / CONFIG_FILE).read_bytes())
        check_format(stored["format"], FORMAT, folder)
        config = Config.model_validate(stored)
        settings = config.recipe.model
        if isinstance(settings, LeadSettings):
            return config, None
        generator = build_generator(settings, codec_class(settings).load(settings, folder))
        generator.load_state_dict(safetensors.torch.load((folder / WEIGHTS_FILE).read_bytes()))
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else repr(error)[:120]
        raise UserError(
            f"{folder} is damaged or not a prosefold model ({cause}); copy or train it again"
        ) from error
    return config, generator.eval()
