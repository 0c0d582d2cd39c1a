"""What each command does with its options."""

import json
from typing import Any

from prosefold import api
from prosefold.support.errors import UserError
from prosefold.support.files import read_text


def train(settings: list[tuple[str, object]], **options: Any) -> None:
    api.train(settings=dict(settings), **options)


def compare(
    settings: list[tuple[str, object]], outputs: list[tuple[str, str]], **options: Any
) -> None:
    if len(dict(outputs)) < len(outputs):
        raise UserError("two --outputs have one name; rename one")
    print(api.compare(settings=dict(settings), outputs=dict(outputs), **options))


def evaluate(as_json: bool, **options: Any) -> None:
    evaluation = api.evaluate(**options)
    print(json.dumps(evaluation.to_dict()) if as_json else evaluation)


def recipes(name: str | None) -> None:
    from prosefold.recipes import built_in, load_recipe, recipe_path

    if name:
        print(read_text(recipe_path(name)), end="")
        return
    for known in built_in():
        print(f"{known:<23}{load_recipe(known).description}")
