"""All that a run needs to go on, in one file that is replaced whole."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.optim import Optimizer

from prosefold.support.errors import UserError
from prosefold.support.files import write_whole

Tensors = dict[str, Tensor]


@dataclass
class Position:
    """Where a run stands. Batches and noise follow from the seed, the stage and the step."""

    stage: int = 0
    step: int = 0
    checks: int = 0  # validations made in this stage
    stage_seconds: float = 0  # spent on this stage's steps
    allowed_seconds: float | None = None
    elapsed: float = 0
    validation_seconds: float = 0
    log_size: int = 0
    best: dict[str, float] = field(default_factory=dict)  # the best validation's figures
    best_at: str = ""


def save_checkpoint(path: Path, position: Position, groups: dict[str, Tensors]) -> None:
    flat = {
        f"{group}/{name}": t.contiguous()
        for group, tensors in groups.items()
        for name, t in tensors.items()
    }
    metadata = {"position": json.dumps(asdict(position))}
    write_whole(path, safetensors.torch.save(flat, metadata))


def load_checkpoint(path: Path) -> tuple[Position, dict[str, Tensors]]:
    groups: dict[str, Tensors] = defaultdict(dict)
    try:
        with safe_open(path, "pt") as file:
            position = Position(**json.loads(file.metadata()["position"]))
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, name = key.split("/")
                groups[group][name] = file.get_tensor(key).clone()
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} is damaged ({error}); delete it to train from the start"
        ) from error
    return position, groups


def optimizer_tensors(optimizer: Optimizer) -> Tensors:
    states = optimizer.state_dict()["state"]
    return {f"{n}.{name}": value for n, state in states.items() for name, value in state.items()}


def restore_optimizer(optimizer: Optimizer, tensors: Tensors) -> None:
    whole = optimizer.state_dict()
    for key, value in tensors.items():
        number, name = key.split(".")
        whole["state"].setdefault(int(number), {})[name] = value
    optimizer.load_state_dict(whole)
