"""Recipes: a model and its stages of training, as one TOML file a system."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from prosefold.recipes.schema import Recipe
from prosefold.recipes.settings import first_problem
from prosefold.support.errors import UserError
from prosefold.support.files import read_text

Table = dict[str, Any]
_FOLDER = Path(__file__).parent


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def recipe_path(name: str | Path) -> Path:
    path = built_in().get(str(name), Path(name))
    if not path.is_file():
        names = ", ".join(built_in())
        raise UserError(f"there is no recipe {name}; give a TOML file or one of {names}")
    return path


def load_recipe(
    name: str | Path,
    size: str = "small",
    settings: Mapping[str, object] | None = None,
    former: bool = False,
) -> Recipe:
    """Reads a recipe. `settings` changes fields by dotted name, such as "model.hidden".

    `former` gives the defaults of release 0.2, with which the runs that it began go on.
    """
    path = recipe_path(name)
    table: Table = _read_table(path, former) | {"name": path.stem}
    paper = table.pop("paper", None)
    if size == "paper" and isinstance(paper, dict):
        table = _merged(table, paper)
    elif size != "small":
        raise UserError(f"the recipe {name} has no {size} size; leave the size out")
    for dotted, value in (settings or {}).items():
        first, *inner = dotted.split(".")
        for key in reversed(inner):
            value = {key: value}
        table = _merged(table, {first: value})
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        raise UserError(f"recipe {name}: {first_problem(error)}") from error


def _read_table(path: Path, former: bool) -> Table:
    if former and path.parent == _FOLDER and (_FOLDER / "former" / path.name).exists():
        path = _FOLDER / "former" / path.name
    try:
        table = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error
    if "extends" not in table:
        return table
    parent = str(table.pop("extends"))
    if parent not in built_in():
        raise UserError(f"{path} extends {parent}; it can extend {', '.join(built_in())}")
    return _merged(_read_table(built_in()[parent], former), table)


def _merged(base: Table, changes: Table) -> Table:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged
