"""A torch network in a model's folder."""

from pathlib import Path

import safetensors.torch
import torch

from prosefold.lab.engines.kinds import build_generator, codec_class
from prosefold.lab.layers.contract import Network
from prosefold.runtime.folder import WEIGHTS_FILE, Config, reading
from prosefold.support.files import write_whole


def stored_weights(config: Config, generator: Network) -> dict[str, torch.Tensor]:
    """A copy of the weights, in the precision that the recipe stores them in."""
    dtype = getattr(torch, config.recipe.storage)
    return {name: weight.to(dtype, copy=True) for name, weight in generator.state_dict().items()}


def save_generator(folder: Path, config: Config, generator: Network) -> None:
    generator.codec.save(folder)
    write_whole(folder / WEIGHTS_FILE, safetensors.torch.save(stored_weights(config, generator)))


def load_generator(folder: Path, config: Config) -> Network:
    settings = config.recipe.model
    with reading(folder):
        generator = build_generator(settings, codec_class(settings).load(settings, folder))
        generator.load_state_dict(safetensors.torch.load((folder / WEIGHTS_FILE).read_bytes()))
    return generator.eval()
