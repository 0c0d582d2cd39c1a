"""Layers that several models use."""

from typing import Any

import torch
from torch import Tensor, nn

SCALES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)  # a count n is shown as exp(-n / scale)
LENGTH_FEATURES = 2 * len(SCALES) + 1


def compute_dtype(like: Tensor) -> torch.dtype:
    """The type that matrix products run in: autocast's if it is on, else that of `like`."""
    device = like.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else like.dtype


class LSTM(nn.Module):
    """One layer with one bias, as in the papers; torch's has two, and fails under CPU autocast."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        bound = hidden**-0.5
        self.input_weight = nn.Parameter(torch.empty(4 * hidden, inputs).uniform_(-bound, bound))
        self.state_weight = nn.Parameter(torch.empty(4 * hidden, hidden).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.tensor([0.0, 1, 0, 0]).repeat_interleave(hidden))

    def forward(
        self, inputs: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`inputs` [rows, time, inputs] to outputs [rows, time, hidden] and the last two states."""
        if inputs.shape[1] == 1:
            hidden, cell = self.step(inputs[:, 0], hidden, cell)
            return hidden[:, None], hidden, cell
        dtype = compute_dtype(self.bias)
        weights = self.input_weight, self.state_weight, self.bias, torch.zeros_like(self.bias)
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

    def step(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        gates = nn.functional.linear(inputs, self.input_weight, self.bias)
        gates = gates + nn.functional.linear(hidden, self.state_weight)
        enter, keep, candidate, leave = gates.chunk(4, -1)
        cell = keep.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
        return leave.sigmoid() * cell.tanh(), cell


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

    def last_states(
        self, inputs: Tensor, outputs: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The hidden and cell states, each [batch, 2 * hidden], in which the two directions end.

        The fused kernel keeps no cell state but that after the padding, so the cells are rebuilt
        from its outputs: c = Σ_t (what step t let in) · Π_{u>t} (what step u kept).
        """
        rightward, leftward = outputs.chunk(2, 2)
        real = (torch.arange(inputs.shape[1], device=inputs.device) < lengths[:, None])[..., None]
        hidden, cells = [], []
        for lstm, read, states in (
            (self.rightward, inputs, rightward),
            (self.leftward, mirrored(inputs, lengths), mirrored(leftward, lengths)),
        ):
            before = nn.functional.pad(states[:, :-1], (0, 0, 1, 0))
            weight = torch.cat([lstm.input_weight, lstm.state_weight], 1)[: 3 * self.hidden]
            both = torch.cat([read.to(before.dtype), before], 2)
            gates = nn.functional.linear(both, weight, lstm.bias[: 3 * self.hidden])
            enter, keep, candidate = gates.to(lstm.bias.dtype).chunk(3, 2)
            kept = (nn.functional.logsigmoid(keep) * real).cumsum(1)
            entered = enter.sigmoid() * candidate.tanh() * real
            cells.append((entered * (kept[:, -1:] - kept).exp()).sum(1))
            hidden.append(states[torch.arange(len(states)), lengths - 1])
        return torch.cat(hidden, 1), torch.cat(cells, 1)


class BiGRU(nn.Module):
    """As `BiLSTM`."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(inputs, 2 * 3 * hidden)
        bound = hidden**-0.5
        self.state_weight = nn.Parameter(torch.empty(2, hidden, 3 * hidden).uniform_(-bound, bound))
        self.state_bias = nn.Parameter(torch.zeros(2, 1, 3 * hidden))

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """One loop takes a step in both directions."""
        rightward, leftward = self.from_input(inputs).chunk(2, 2)
        steps = torch.stack([rightward, mirrored(leftward, lengths)]).unbind(2)
        states = [self.state_bias.new_zeros(2, len(inputs), self.state_weight.shape[1])]
        for step in steps:
            from_state = torch.baddbmm(self.state_bias, states[-1], self.state_weight)
            states.append(gru_step(step, from_state, states[-1]))
        rightward, leftward = torch.stack(states[1:], 2)
        return torch.cat([rightward, mirrored(leftward, lengths)], 2)


def gru_step(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    """The next `state` [..., hidden], from the two linear maps' results, each [..., 3 * hidden]."""
    sizes = [2 * state.shape[-1], state.shape[-1]]
    (gates, new), (state_gates, state_new) = (
        from_input.split(sizes, -1),
        from_state.split(sizes, -1),
    )
    reset, keep = (gates + state_gates).sigmoid().chunk(2, -1)
    candidate = new.addcmul(reset, state_new).tanh()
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
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, None]:
        return slope.index_select(0, *context.saved_tensors), None


class SequenceDropout(nn.Module):
    """Drops the same features at every step of [..., time, features]: a small mask to draw."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        return x * nn.functional.dropout(torch.ones_like(x[..., :1, :]), self.rate)


def embed_scaled(ids: Tensor, table: Tensor) -> Tensor:
    """Rows of a table that also serves as an output layer, and so is small, at unit size."""
    return nn.functional.embedding(ids, table).to(compute_dtype(table)) * table.shape[1] ** 0.5


def fading(counts: Tensor) -> Tensor:
    """[...] to [..., scale]: features that tell small counts apart and large ones roughly."""
    return (-counts[..., None] / torch.tensor(SCALES, device=counts.device)).exp()


def length_features(written: Tensor, wanted: Tensor) -> Tensor:
    """[batch, paths, steps, LENGTH_FEATURES]: the words `written`, and those left of `wanted`."""
    wanted = wanted[:, None, None].expand_as(written)
    told = (wanted > 0)[..., None]
    return torch.cat([fading(written), fading((wanted - written).clamp(min=0)) * told, told], 3)
