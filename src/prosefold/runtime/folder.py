"""A model on disk: one folder with its config, weights, vocabulary and card. Nothing is pickled."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from prosefold.recipes.schema import Recipe, SearchSettings
from prosefold.recipes.settings import Positive, Settings, first_problem
from prosefold.support.errors import UserError, check_format
from prosefold.support.files import write_whole

FORMAT = 1
CONFIG_FILE, WEIGHTS_FILE = "config.json", "weights.safetensors"
BUNDLED = Path(__file__).parent.parent / "bundled"
HUB = "hf:"


class Config(Settings):
    format: Literal[1] = 1
    recipe: Recipe
    search: SearchSettings  # the recipe's, with the lengths that training fitted
    shortest_source: int = 0  # an article of fewer tokens is its own summary
    common_share: float = 0  # of common words in a training text: far fewer mean another language
    source_words: Positive = 700  # of the median training document
    summary_words: Positive = 50  # and of the median reference


def save_config(folder: Path, config: Config) -> None:
    """It is saved last: a folder that has one is whole."""
    write_whole(folder / CONFIG_FILE, config.model_dump_json(indent=2) + "\n")


def load_config(folder: Path) -> Config:
    with reading(folder):
        stored = json.loads((folder / CONFIG_FILE).read_bytes())
        check_format(stored["format"], FORMAT, folder)
        return Config.model_validate(stored)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Whatever goes wrong with a model's files is told as one line."""
    try:
        yield
    except UserError, ImportError:
        raise
    except Exception as error:  # safetensors and ONNX Runtime have no narrower base
        cause = first_problem(error) if isinstance(error, ValidationError) else repr(error)[:120]
        raise UserError(
            f"{folder} is damaged or not a prosefold model ({cause}); copy or train it again"
        ) from error


def folder_of(name: str | Path) -> Path:
    folder = Path(name).expanduser()
    if (folder / CONFIG_FILE).is_file():
        return folder
    if (folder / "run.json").is_file():
        raise UserError(f"the run in {name} is not finished; repeat its command to resume it")
    bundled = sorted(path.parent.name for path in BUNDLED.glob(f"*/{CONFIG_FILE}"))
    if name not in bundled:
        names = ", ".join([*bundled, "lead-3", f"{HUB}NAME"])
        raise UserError(f"there is no model at {name}; give a model's folder or one of {names}")
    return BUNDLED / name
