"""A stage's optimizers, and the one place where weights change."""

from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim import Adagrad, Adam, AdamW, Optimizer

from prosefold.lab.layers.contract import Generator
from prosefold.lab.objectives.likelihood import Loss
from prosefold.lab.parallel import average
from prosefold.lab.training.cycles import Players, Updates
from prosefold.recipes.schema import CriticSettings, Stage
from prosefold.support.errors import UserError

_MOST_BAD_STEPS = 20  # of one network, in a row


class Updater:
    def __init__(self, stage: Stage, players: Players, critic: CriticSettings | None) -> None:
        self.stage = stage
        self.optimizers = {"generator": _generator_optimizer(stage, players.generator)}
        if players.critic and critic:
            parameters = players.critic.parameters()
            self.optimizers["critic"] = Adam(parameters, critic.learning_rate, fused=True)
        self._bad_steps: dict[str, int] = defaultdict(int)

    def scale_rate(self, factor: float) -> None:
        for group in self.optimizers["generator"].param_groups:
            group["lr"] = self.stage.learning_rate * factor

    def follow(
        self, updates: Updates, precision: Callable[[], torch.autocast], weighs: bool = False
    ) -> dict[str, float]:
        """Makes each update of a cycle. Only the losses are computed under `precision`."""
        figures: dict[str, float] = {}
        while True:
            with precision():
                update = next(updates, None)
            if update is None:
                return figures
            figures |= self.update(*update, weighs)

    def update(self, network: str, loss: Loss, weighs: bool = False) -> dict[str, float]:
        """One step of a network, unless its gradient is not finite. Gives figures for the log.

        If it `weighs` the loss's terms, each costs a backward pass.
        """
        optimizer = self.optimizers[network]
        groups = [group["params"] for group in optimizer.param_groups]
        parameters = [parameter for group in groups for parameter in group]
        terms = loss.terms if weighs else {}
        pulls = {f"grad_{name}": _grad_norm(term, parameters) for name, term in terms.items()}
        optimizer.zero_grad()
        loss.total.backward(inputs=parameters)
        average([parameter.grad for parameter in parameters if parameter.grad is not None])
        norms = [nn.utils.clip_grad_norm_(group, self.stage.clip) for group in groups]
        if not all(map(torch.isfinite, norms)):
            self._bad_steps[network] += 1
            if self._bad_steps[network] >= _MOST_BAD_STEPS:
                raise UserError("the gradient is no longer finite; try a lower learning_rate")
            return {"skipped": 1}
        self._bad_steps[network] = 0
        optimizer.step()
        return {name: value.item() for name, value in loss.figures.items()} | pulls


def _grad_norm(term: Tensor, parameters: list[Tensor]) -> float:
    if not term.requires_grad:
        return 0
    grads = torch.autograd.grad(term, parameters, retain_graph=True, materialize_grads=True)
    average([flat := torch.cat([grad.flatten() for grad in grads])])
    return flat.norm().item()


def _generator_optimizer(stage: Stage, generator: Generator) -> Optimizer:
    by_clipping: dict[bool, list[nn.Parameter]] = defaultdict(list)
    for name, parameter in generator.named_parameters():
        if parameter.requires_grad and not name.startswith(stage.frozen):
            by_clipping[name.startswith(generator.clipped_apart)].append(parameter)
    groups = [{"params": parameters} for parameters in by_clipping.values()]
    rate, decay = stage.learning_rate, stage.weight_decay
    if stage.optimizer == "adagrad":
        return Adagrad(groups, rate, weight_decay=decay, initial_accumulator_value=0.1)
    return AdamW(groups, rate, weight_decay=decay, fused=True)
