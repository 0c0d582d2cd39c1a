"""Layers that several models use."""

import math
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from prosefold.lab.layers.products import Linear, compute_dtype, fixed_weights, linear_of_two, mix

SCALES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)  # a count n is shown as exp(-n / scale)
LENGTH_FEATURES = 2 * len(SCALES) + 1


class LSTM(nn.Module):
    """One layer with one bias, as in the papers; torch's has two, and fails under CPU autocast."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        bound = hidden**-0.5
        self.input_weight = nn.Parameter(torch.empty(4 * hidden, inputs).uniform_(-bound, bound))
        self.state_weight = nn.Parameter(torch.empty(4 * hidden, hidden).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.tensor([0.0, 1, 0, 0]).repeat_interleave(hidden))

    def forward(
        self, inputs: Tensor, hidden: Tensor, cell: Tensor, padding: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`inputs` [rows, time, inputs] to outputs [rows, time, hidden] and the last two states.

        The cell stays as it is at `padding` [rows, time]: one more input shuts its gates there.
        """
        dtype = compute_dtype(self.bias)
        from_input: Tensor = self.input_weight
        if padding is not None:
            shut = from_input.new_tensor([-1e4, 1e4, 0, 0]).repeat_interleave(hidden.shape[1])
            from_input = torch.cat([from_input, shut[:, None]], 1)
            inputs = torch.cat([inputs, padding[..., None].to(inputs)], 2)
        weights = from_input, self.state_weight, self.bias, torch.zeros_like(self.bias)
        with torch.autocast(inputs.device.type, enabled=False):
            outputs, hidden, cell = torch.lstm(
                inputs.to(dtype),
                [hidden[None].to(dtype), cell[None].to(dtype)],
                [weight.to(dtype) for weight in weights],
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=torch.is_grad_enabled(),
                bidirectional=False,
                batch_first=True,
            )
        return outputs, hidden[0], cell[0]

    def steps(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As `forward`, with [batch, paths] in place of rows."""
        if inputs.shape[2] == 1:
            hidden, cell = self.step(inputs.squeeze(2), hidden, cell)
            return hidden.unsqueeze(2), hidden, cell
        found = self(*(t.flatten(0, 1) for t in (inputs, hidden, cell)))
        outputs, hidden, cell = (t.unflatten(0, inputs.shape[:2]) for t in found)
        return outputs, hidden, cell

    def step(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        gates = linear_of_two(inputs, self.input_weight, self.bias, hidden, self.state_weight)
        enter, keep, _, leave = gates.sigmoid().chunk(4, -1)
        candidate = tanh(gates.narrow(-1, 2 * cell.shape[-1], cell.shape[-1]))
        cell = (keep * cell).addcmul(enter, candidate)
        return leave * tanh(cell), cell


class BiLSTM(nn.Module):
    """Reads each row both ways. Neither direction meets padding before a real token."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.rightward, self.leftward = LSTM(inputs, hidden), LSTM(inputs, hidden)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """[batch, time, inputs] to [batch, time, 2 * hidden]; outputs at padding mean nothing."""
        zeros = inputs.new_zeros(len(inputs), self.hidden)
        rightward = self.rightward(inputs, zeros, zeros)[0]
        leftward = self.leftward(mirrored(inputs, lengths), zeros, zeros)[0]
        return torch.cat([rightward, mirrored(leftward, lengths)], 2)

    def with_last_states(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The outputs, and the hidden and cell states [batch, 2 * hidden] where both ways end."""
        zeros, rows = inputs.new_zeros(len(inputs), self.hidden), torch.arange(len(inputs))
        padding = torch.arange(inputs.shape[1], device=inputs.device) >= lengths[:, None]
        rightward, _, first = self.rightward(inputs, zeros, zeros, padding)
        leftward, _, second = self.leftward(mirrored(inputs, lengths), zeros, zeros, padding)
        outputs = torch.cat([rightward, mirrored(leftward, lengths)], 2)
        hidden = torch.cat([rightward[rows, lengths - 1], leftward[rows, lengths - 1]], 1)
        return outputs, hidden, torch.cat([first, second], 1)


class BiGRU(nn.Module):
    """As `BiLSTM`."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.from_input = Linear(inputs, 2 * 3 * hidden)
        bound = hidden**-0.5
        self.state_weight = nn.Parameter(torch.empty(2, hidden, 3 * hidden).uniform_(-bound, bound))
        self.state_bias = nn.Parameter(torch.zeros(2, 1, 3 * hidden))

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """One loop takes a step in both directions."""
        rightward, leftward = self.from_input(inputs).chunk(2, 2)
        steps = torch.stack([rightward, mirrored(leftward, lengths)]).unbind(2)
        states = [self.state_bias.new_zeros(2, len(inputs), self.state_weight.shape[1])]
        bias = self.state_bias.to(rightward.dtype)
        with fixed_weights():
            for step in steps:
                from_state = mix(states[-1], self.state_weight) + bias
                states.append(gru_step(step, from_state, states[-1]))
        rightward, leftward = torch.stack(states[1:], 2)
        return torch.cat([rightward, mirrored(leftward, lengths)], 2)


class GRUCell(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.from_input, self.from_state = Linear(inputs, 3 * hidden), Linear(hidden, 3 * hidden)

    def forward(self, inputs: Tensor, state: Tensor) -> Tensor:
        return gru_step(self.from_input(inputs), self.from_state(state), state)


def tanh(x: Tensor) -> Tensor:
    """On a CPU the sigmoid is ten times faster, which repays three more calls on a large tensor."""
    if x.numel() < 4096 or x.dtype != torch.float32 or not x.is_cpu:
        return x.tanh()
    return (2 * x).sigmoid_().mul(2).sub_(1)


def masked_mean(states: Tensor, real: Tensor) -> Tensor:
    """Of [batch, time, width], over the steps that are `real` [batch, time]."""
    return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)


def gru_step(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    """The next `state` [..., hidden], from the two linear maps' results, each [..., 3 * hidden]."""
    sizes = [2 * state.shape[-1], state.shape[-1]]
    (gates, new), (state_gates, state_new) = (
        from_input.split(sizes, -1),
        from_state.split(sizes, -1),
    )
    reset, keep = (gates + state_gates).sigmoid().chunk(2, -1)
    candidate = tanh(new.addcmul(reset, state_new))
    return candidate.to(state).lerp(state, keep.to(state))


def mirrored(sequences: Tensor, lengths: Tensor) -> Tensor:
    """Reverses the real part of each row of [batch, time, features], leaving padding at the end."""
    batch, time, _ = sequences.shape
    steps = torch.arange(time, device=lengths.device)
    order = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
    rows = order + time * torch.arange(batch, device=lengths.device)[:, None]
    return _Swap.apply(sequences.flatten(0, 1), rows.flatten()).view(batch, time, -1)


class _Swap(torch.autograd.Function):
    """Reorders rows by a permutation that is its own inverse, which spares a slow scatter."""

    @staticmethod
    def forward(context: Any, x: Tensor, rows: Tensor) -> Tensor:
        context.save_for_backward(rows)
        return x.index_select(0, rows)

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad.index_select(0, *context.saved_tensors), None


class SequenceDropout(nn.Dropout):
    """Drops the same features at every step of [..., time, features]: a small mask to draw."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        return x * nn.functional.dropout(torch.ones_like(x[..., :1, :]), self.p)


def embed_scaled(ids: Tensor, table: Tensor) -> Tensor:
    """Rows of a table that also serves as an output layer, and so is small, at unit size."""
    rows = table.index_select(0, ids.flatten()).view(*ids.shape, table.shape[1])
    return rows.to(compute_dtype(table)) * table.shape[1] ** 0.5


def fading(counts: Tensor) -> Tensor:
    """[...] to [..., scale]: features that tell small counts apart and large ones roughly."""
    return (counts.unsqueeze(-1) * _rates(counts.device)).exp2_()


def length_features(written: Tensor, wanted: Tensor) -> Tensor:
    """[batch, paths, steps, LENGTH_FEATURES]: the words `written`, and those left of `wanted`."""
    for_written, for_wanted, if_untold = _length_exponents(written.device)
    wanted = wanted.view(-1, 1, 1, 1)
    exponents = if_untold.where(wanted == 0, wanted * for_wanted)
    return exponents.addcmul(written.unsqueeze(3), for_written).clamp_(max=0).exp2_()


@cache
def _length_exponents(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The features are `fading(written)`, `fading(left)`, and 1. Untold, the last two are 0."""
    with torch.inference_mode(False):
        rates = _rates(device)
        zeros, zero = torch.zeros_like(rates), rates.new_zeros(1)
        for_written, for_wanted = torch.cat([rates, -rates, zero]), torch.cat([zeros, rates, zero])
        return for_written, for_wanted, torch.cat([zeros, zeros - math.inf, zero - math.inf])


@cache
def _rates(device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return -math.log2(math.e) / torch.tensor(SCALES, device=device)
