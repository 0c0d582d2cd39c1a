"""A replayed step must equal the step itself."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from toys import ON_BACKBONES, TRAINED, batch_of, devices, examples_for, untrained

from prosefold.lab.search.constraints import Limits
from prosefold.lab.search.loop import search
from prosefold.lab.search.replay import Replay
from prosefold.lab.search.strategies import Beam, Greedy, Sampling


def written_over(x):
    y = x.clone()
    y[:, 1] = x[:, 0]
    y += x
    return y


# Each takes and gives [4, 4], so that they can be chained in any order.
PIECES = [
    written_over,
    lambda x: x.T,
    lambda x: x.T.reshape(16).view(4, 4),
    lambda x: x[:1].expand(4, 4),
    lambda x: 1 - 2 * x,
    lambda x: x.add(x.T, alpha=3).sigmoid_(),
    lambda x: x.where(~(x >= 0.5) & (x != 0), -x),
    lambda x: (x == x.amax(1, keepdim=True)).to(x.dtype) + x.softmax(0),
    lambda x: x.new_zeros(4, 4).scatter_add_(1, x.topk(4).indices, x),
    lambda x: torch.mul(x, x.tanh(), out=x.new_empty(4, 4)),
    lambda x: torch.cat(x.chunk(2, 1)[::-1], 1).cumsum(0) @ x.clamp(-1, 1),
    lambda x: x[x.argmax(1)].sort(1).values,
    lambda x: torch.nn.functional.pad(x, (1, -1)),
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6), st.integers(0, 99))
def test_a_replay_computes_what_the_code_would(pieces, seed):
    def program(x):
        for piece in pieces:
            x = piece(x)
        return x

    first, *later = torch.randn(3, 4, 4, generator=torch.Generator().manual_seed(seed)).double()
    with Replay() as replay:
        result = program(first)
    for x in later:
        first.copy_(x)
        replay()
        assert_close(result, program(x))


@pytest.mark.parametrize("read", [bool, float, torch.Tensor.item, torch.Tensor.tolist])
def test_code_that_reads_values_is_refused(read):
    with pytest.raises(RuntimeError, match="would not do again"), Replay():
        read(torch.ones(1))


@devices
@pytest.mark.parametrize("recipe", sorted({*TRAINED} - {*ON_BACKBONES, "deep-rl"}))
def test_a_replayed_search_equals_a_plain_one(recipe, device, monkeypatch):
    """The inputs end at different steps, and the last outgrows its first list of bans."""
    examples = examples_for(recipe, 30)
    generator = untrained(recipe, examples).to(device)
    encoding = generator.encode(batch_of(generator, examples[:3]), seeds=range(3))
    lengths = np.array([4, 130 if recipe == "rewriter" else 14, 9])
    limits = replace(Limits.of(3, lengths - 1, lengths), block_ngrams=3, repeat_penalty=1)

    def texts():
        strategies = Greedy(), Beam(3, 0.5, range(3)), Sampling(range(3), 2, 0.7)
        found = (row for each in strategies for row in search(generator, encoding, each, limits))
        return [(text.tokens, text.focus, round(text.score, 8)) for row in found for text in row]

    replays, play = [], Replay.__call__
    monkeypatch.setattr(Replay, "__call__", lambda replay: replays.append(play(replay)))
    replayed, generator.steps_alike = texts(), False
    assert len(replays) > 20
    replays.clear()
    assert replayed == texts() and not replays
