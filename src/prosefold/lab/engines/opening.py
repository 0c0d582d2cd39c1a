"""Which engine runs each torch network."""

from pathlib import Path
from typing import Any

import torch

from prosefold.lab.devices import choose_device
from prosefold.lab.engines.selector import TrainableSelector
from prosefold.lab.engines.storage import load_generator
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.engines.word_summarizer import WordSummarizer
from prosefold.lab.engines.word_writer import WordWriter
from prosefold.recipes.model_settings import BackboneSettings, LeadSettings, SelectorSettings, Task
from prosefold.runtime.folder import HUB, Config, folder_of, load_config
from prosefold.summarize.summarizer import Summarizer
from prosefold.support.errors import UserError
from prosefold.write.writer import Writer


@torch.inference_mode(False)  # weights made under it can never be trained
@torch.random.fork_rng(devices=[])  # a new network draws its first weights
def open_trained(folder: Path, config: Config, device: str) -> Summarizer | Writer:
    place, generator = choose_device(device), load_generator(folder, config)
    generator.to(place).finish_training()
    return model_of(engine_of(config, generator))


@torch.inference_mode(False)
def open_pretrained(name: str, device: str, task: Task | None) -> Summarizer | Writer:
    """Unless it is told its `task`, a sequence-to-sequence model summarizes and others write."""
    from prosefold.lab.backbones.loading import open_backbone
    from prosefold.lab.engines.hub import HubSummarizer, HubWriter

    place = choose_device(device)
    backbone = open_backbone(name, "writer" if task == "essay" else "summarizer")
    if task == "summary" if task else backbone.is_seq2seq:
        return Summarizer(HubSummarizer(backbone, place))
    return Writer(HubWriter(backbone, place))


def open_for_training(name: str | Path) -> Trainable[Any]:
    if name != "lead-3" and not str(name).startswith(HUB):
        config = load_config(folder := folder_of(name))
        if not isinstance(config.recipe.model, LeadSettings):
            return engine_of(config, load_generator(folder, config))
    raise UserError(f"{name} has no weights of prosefold's to train further")


def engine_of(config: Config, generator: Any) -> Trainable[Any]:
    if isinstance(config.recipe.model, SelectorSettings):
        return TrainableSelector(config, generator)
    essays = config.recipe.writes_essays
    if not isinstance(config.recipe.model, BackboneSettings):
        return (WordWriter if essays else WordSummarizer)(config, generator)
    from prosefold.lab.engines.lora import LoraSummarizer, LoraWriter

    return (LoraWriter if essays else LoraSummarizer)(config, generator)


def model_of(engine: Any) -> Summarizer | Writer:
    return Writer(engine) if engine.config.recipe.writes_essays else Summarizer(engine)
