"""The card that says where a model came from."""

from collections.abc import Mapping
from typing import Any

from prosefold.lab.engines.trainable import Trainable
from prosefold.summarize.lead import Lead

_NOT_FIGURES = ("event", "stage", "step", "seconds")


def model_card(
    model: Trainable[Any] | Lead, identity: Mapping[str, Any], log: list[dict[str, Any]]
) -> str:
    recipe, data = model.config.recipe, identity["data"]
    budget = ", ".join(f"{value:g} {name}" for name, value in identity["budget"].items() if value)
    lines = [
        f"# {recipe.name}",
        "",
        f"{recipe.description}. A prosefold model with {model.weights:,} weights.",
        "",
        f"- Data: {data['training']:,} training pairs, with the fingerprint {data['fingerprint']}.",
        f"- Budget: {budget or 'as the recipe sets it'}. Seed: {identity['seed']}.",
        "- Settings: `config.json`. It can repeat words, names and phrases of its training data.",
    ]
    checks = [record for record in log if record["event"] != "training"]
    if checks:
        names = [name for name in checks[0] if name not in _NOT_FIGURES]
        lines += [
            "",
            "## Validation",
            "",
            _row(["Weights", *names]),
            _row(["---"] * (len(names) + 1)),
        ]
        for record in checks:
            label = f"{record['stage']}, step {record['step']}"
            label = (
                f"**kept and tuned: {record['stage']}**" if record["event"] == "final" else label
            )
            lines.append(_row([label, *(f"{record[name]:.2f}" for name in names)]))
    return "\n".join(lines) + "\n"


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
