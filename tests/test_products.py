"""The fast paths against the plain mathematics, in value and in gradient."""

import pytest
import torch
from torch.testing import assert_close
from toys import (
    TRAINED,
    batch_of,
    corpus_for,
    devices,
    examples_for,
    needs_gpu,
    texts_of,
    train_tiny,
    trained_weights,
    untrained,
)

import prosefold
from prosefold.lab.devices import mixed_precision
from prosefold.lab.layers.attention import NOTHING_YET, additive, temporal
from prosefold.lab.layers.layers import tanh
from prosefold.lab.layers.products import Linear, dot, linear, mix, shared_gradients
from prosefold.lab.objectives.likelihood import Loss
from prosefold.lab.training.cycles import Players
from prosefold.lab.training.updates import Updater
from prosefold.recipes.schema import Stage


def leaves(device, dtype, *shapes):
    torch.manual_seed(0)
    return [torch.nn.Parameter(torch.randn(s, dtype=dtype, device=device) / 8) for s in shapes]


def agree(ours, plain, inputs, **tolerance):
    assert_close(ours, plain, **tolerance)
    assert_close(*(torch.autograd.grad(t.sin().sum(), inputs) for t in (ours, plain)), **tolerance)


@devices
@pytest.mark.parametrize("rows", [2, 200], ids=["laid out first", "many rows"])
def test_a_loop_of_shared_products(device, rows):
    inputs = leaves(device, torch.float32, (3, rows, 256), (256, 256), (256,), (3, 7, 256))
    first, weight, bias, memory = inputs

    def loop(linear, dot, mix):
        state = first
        for _ in range(3):
            state = linear(state, weight, bias).tanh()
            state = state + mix(dot(state, memory).softmax(2), memory)
        return state

    with shared_gradients():
        ours = loop(linear, dot, mix)
    plain = loop(torch.nn.functional.linear, lambda q, m: q @ m.mT, torch.matmul)
    with torch.no_grad():
        assert_close(loop(linear, dot, mix), plain, atol=1e-4, rtol=1e-4)
    agree(ours, plain, inputs, atol=5e-3, rtol=1e-3)


def test_a_weight_that_was_laid_out_follows_the_optimizer_and_a_load():
    layer, x = Linear(512, 512), torch.randn(4, 512)
    layer.clipped_apart, first = (), {n: t.clone() for n, t in layer.state_dict().items()}
    updater = Updater(Stage(learning_rate=0.1), Players(layer, None, 0), None)
    changes = [lambda: updater.update("generator", Loss(layer(x).sum(), {}))] * 2
    for change in [*changes, lambda: layer.load_state_dict(first)]:
        change()
        with torch.no_grad():
            assert_close(layer(x), x @ layer.weight.T + layer.bias, atol=1e-4, rtol=1e-4)


@devices
@pytest.mark.parametrize("paths", [1, 3])
@pytest.mark.parametrize("covered", [False, True])
def test_additive_attention(device, paths, covered):
    inputs = leaves(device, torch.float64, (2, 5, 4), (2, paths, 4), (4,), (2, paths, 5), (4,))
    keys, query, v, coverage, w = inputs
    inner = keys[:, None] + query[:, :, None] + covered * coverage[..., None] * w
    used = inputs if covered else inputs[:3]
    agree(additive(*used), inner.tanh() @ v + v.sum(), used)


@devices
def test_temporal_attention(device):
    (free,) = leaves(device, torch.float64, (2, 1, 6, 5))
    energies = 40 * free
    ours, _ = temporal(energies, torch.full_like(energies[:, :, 0], NOTHING_YET))
    scores = energies.exp().unbind(2)
    plain = [scores[t] / (sum(scores[:t]) if t else 1) for t in range(6)]
    assert_close(ours, torch.stack(plain, 2).log())
    slopes = (
        torch.autograd.grad(t.sin().sum(), free, retain_graph=True)
        for t in (ours, torch.stack(plain, 2).log())
    )
    assert_close(*slopes)


def test_tanh_by_the_sigmoid():
    (x,) = leaves("cpu", torch.float32, (100, 100))
    agree(tanh(20 * x), (20 * x).tanh(), [x], atol=2e-5, rtol=0)


@pytest.mark.parametrize("recipe", [pytest.param(name, marks=needs_gpu) for name in TRAINED])
def test_a_gpu_agrees_with_the_cpu_and_trains_every_stage(recipe, tmp_path):
    examples = examples_for(recipe, 20)
    generator = untrained(recipe, examples).float()

    def run(device, precision):
        batch = batch_of(generator.to(device), examples[:4])
        with mixed_precision(torch.device(device), precision):
            encoding = generator.encode(batch, teacher=True, seeds=range(4))
            total = generator.score(encoding, batch.target[:, None]).log_probs.sum()
        weights = list(trained_weights(generator).values())
        slopes = torch.autograd.grad(total, weights, materialize_grads=True)
        return total.item(), torch.cat([slope.flatten().cpu() for slope in slopes])

    (exact, slope), (fast, fast_slope) = run("cpu", "float32"), run("cuda", "auto")
    assert fast == pytest.approx(exact, rel=0.02)
    assert torch.cosine_similarity(fast_slope, slope, 0) > 0.99
    data = corpus_for(recipe, tmp_path / "rows.jsonl", examples)
    model = train_tiny(
        recipe, data, tmp_path / "run", {"precision": "auto"}, steps=40, device="cuda"
    )
    assert len(texts_of(model, examples)) == 20


def test_a_model_can_be_loaded_under_inference_mode(writer):
    with torch.inference_mode():
        assert prosefold.load("writer", device="cpu").write("dog") == writer.write("dog")
