"""The fast paths against the plain mathematics, in value and in gradient."""

import pytest
import torch
from torch.testing import assert_close
from toys import (
    GENERATORS,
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
from prosefold.lab.devices import choose_device, mixed_precision
from prosefold.lab.layers import kernels
from prosefold.lab.layers.attention import NOTHING_YET, additive, temporal
from prosefold.lab.layers.layers import tanh
from prosefold.lab.layers.outputs import Output
from prosefold.lab.layers.products import Linear, dot, fixed_weights, linear, mix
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

    with fixed_weights():
        ours = loop(linear, dot, mix)
    plain = loop(torch.nn.functional.linear, lambda q, m: q @ m.mT, torch.matmul)
    with torch.no_grad():
        assert_close(loop(linear, dot, mix), plain, atol=1e-4, rtol=1e-4)
    agree(ours, plain, inputs, atol=5e-3, rtol=1e-3)


@devices
@pytest.mark.parametrize("steps", [3, 600], ids=["at once", "in parts"])
def test_picked_words_score_as_by_a_plain_log_softmax(device, steps):
    features, weight, bias = inputs = leaves(
        device, torch.float32, (2, 1, steps, 32), (90, 32), (90,)
    )
    targets = torch.randint(1, 90, (2, 1, steps), device=device)
    plain = (features @ weight.T + bias).log_softmax(3).gather(3, targets[..., None])[..., 0]
    ours = Output(features).log_probs(weight, bias, None, targets)
    agree(ours, plain, inputs, atol=1e-4, rtol=1e-4)


def test_a_weight_that_was_laid_out_follows_every_change():
    layer, x = Linear(512, 512), torch.randn(4, 512)
    layer.clipped_apart, first = (), {n: t.clone() for n, t in layer.state_dict().items()}
    updater = Updater(Stage(learning_rate=0.1), Players(layer, None, 0), None)
    changes = [lambda: updater.update("generator", Loss({"sum": layer(x).sum()}, {}))] * 2
    changes += [lambda: layer.weight.data.zero_(), lambda: layer.load_state_dict(first)]
    changes += [lambda: layer.weight.data[7, :2].copy_(layer.weight[7, :2].flip(0))]
    for change in [*changes, lambda: layer.bias.data.add_(1)]:
        change()
        with torch.no_grad():
            assert_close(layer(x), x @ layer.weight.T + layer.bias, atol=1e-4, rtol=1e-4)


def test_a_pass_that_left_the_weight_out_adds_nothing_to_the_next():
    x, y, weight = leaves("cpu", torch.float64, (2, 3), (2, 3), (4, 3))
    with fixed_weights():
        first, second = linear(x, weight), linear(y, weight)
    torch.autograd.grad(first.sum(), x)
    agree(second, y @ weight.T, [y, weight])


def looped(x, weight, bias, memory):
    with fixed_weights():
        for _ in range(2):
            x = mix(dot(linear(x, weight, bias), memory).tanh(), memory)
    return x


def picked(features, weight, bias):
    return Output(features).log_probs(weight, bias, None, torch.tensor([[[4, 0, 2]]]))


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (looped, [(1, 2, 3), (3, 3), (3,), (1, 2, 3)]),
        (lambda x: linear(x, torch.ones(2, 3).double()).sin(), [(2, 3)]),
        (additive, [(1, 3, 2), (1, 2, 2), (2,), (1, 2, 3), (2,)]),
        (picked, [(1, 1, 3, 2), (5, 2), (5,)]),
    ],
)
def test_second_derivatives_equal_finite_differences(function, shapes):
    inputs = leaves("cpu", torch.float64, *shapes)
    total = function(*inputs).sum()
    plain = torch.autograd.grad(total, inputs, create_graph=True)
    assert_close(plain, torch.autograd.grad(total, inputs))
    assert torch.autograd.gradgradcheck(function, inputs, atol=1e-8)


def test_a_torch_without_the_private_operators_gives_the_same(monkeypatch):
    inputs = leaves("cpu", torch.float32, (4, 1, 512), (512, 512), (4, 3, 512), (512,))
    x, weight, keys, v = inputs
    fast = additive(keys, linear(x, weight), v)
    expected = fast, torch.autograd.grad(fast.sin().sum(), inputs)
    for name in ("_onednn_linear", "_onednn_pack", "_sigmoid_backward"):
        monkeypatch.setattr(kernels, name, None)
    plain = additive(keys, linear(x, weight), v)
    found = plain, torch.autograd.grad(plain.sin().sum(), inputs)
    assert_close(found, expected, atol=1e-4, rtol=1e-4)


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


@pytest.mark.parametrize("recipe", [pytest.param(name, marks=needs_gpu) for name in GENERATORS])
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


def test_each_process_under_torchrun_takes_its_own_gpu(monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "3")
    monkeypatch.setattr(torch, "zeros", lambda *_, device: torch.ones(1))  # the check for a device
    assert [choose_device(name).index for name in ("cuda", "cuda:1")] == [3, 1]


def test_a_model_can_be_loaded_under_inference_mode(writer):
    with torch.inference_mode():
        assert prosefold.load("writer", device="cpu").write("dog") == writer.write("dog")
