"""The fast formulations against plain ones."""

import math
from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from toys import (
    GENERATORS,
    batch_of,
    examples_for,
    news,
    same_in_value_and_gradient,
    trained_weights,
    untrained,
)

from prosefold.lab.codecs.article import Article
from prosefold.lab.codecs.article_codec import ArticleCodec
from prosefold.lab.engines.kinds import build_generator
from prosefold.lab.layers.copy_cues import follow, sentence_bounds
from prosefold.lab.layers.critic import Critic
from prosefold.lab.layers.distribution import Distribution
from prosefold.lab.layers.layers import BiLSTM
from prosefold.lab.layers.outputs import CopyOutput
from prosefold.lab.objectives.policy_gradient import (
    advantages,
    discriminator_loss,
    draw_samples,
    policy_loss,
)
from prosefold.lab.objectives.rewards import Rewards
from prosefold.recipes import load_recipe
from prosefold.recipes.schema import CriticSettings
from prosefold.text.vocabulary import END, START, UNKNOWN, Vocabulary
from prosefold.text.words import split_words


def test_pgc_at_paper_size_has_the_papers_weight_count():
    settings = load_recipe("pgc", "paper").model
    vocabulary = Vocabulary([f"w{n}" for n in range(settings.vocabulary - 4)])
    generator = build_generator(settings, ArticleCodec(settings, vocabulary, None))
    assert sum(parameter.numel() for parameter in generator.parameters()) == 21_501_265


def test_bilstm_equals_torchs_on_packed_rows():
    torch.manual_seed(0)
    ours, plain = BiLSTM(3, 4).double(), torch.nn.LSTM(3, 4, bidirectional=True).double()
    for lstm, side in ((ours.rightward, ""), (ours.leftward, "_reverse")):
        weights = lstm.input_weight, lstm.state_weight, lstm.bias, torch.zeros(16)
        for name, value in zip(
            ("weight_ih", "weight_hh", "bias_ih", "bias_hh"), weights, strict=True
        ):
            getattr(plain, f"{name}_l0{side}").data.copy_(value)
    x, lengths = torch.randn(3, 6, 3).double().requires_grad_(), torch.tensor([6, 4, 1])
    packed, states = plain(torch.nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True))
    expected = [torch.nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)[0]]
    expected += [torch.cat([*state], 1) for state in states]
    outputs, *last_states = ours.with_last_states(x, lengths)
    real = (torch.arange(6) < lengths[:, None])[..., None]
    found = [outputs * real, *last_states]
    assert_close(ours(x, lengths) * real, expected[0])
    assert_close(found, expected)
    assert_close(
        *(torch.autograd.grad(sum(t.sin().sum() for t in ts), x) for ts in (found, expected))
    )


def copy_case(gate):
    torch.manual_seed(0)
    shapes = (1, 1, 4, 3), (1, 1, 4, 5), (7, 3), (7,)
    features, logits, weight, bias = (torch.randn(s).double().requires_grad_() for s in shapes)
    gate = torch.tensor([[gate]]).double().requires_grad_()
    source, targets = torch.tensor([[4, 7, 4, 8, 5]]), torch.tensor([[[4, 7, 6, 0]]])
    output = CopyOutput(features, gate, logits.softmax(3))
    return output, weight, bias, source, targets, (features, logits, weight, bias, gate)


def test_copy_mixture_equals_the_plain_sum_in_value_and_gradient():
    output, weight, bias, source, targets, leaves = copy_case([0.3, -1.0, 2.0, 0.0])
    plain = 0
    for step, word in enumerate([4, 7, 6]):
        share = output.gate[0, 0, step].sigmoid()
        vocabulary = (weight @ output.features[0, 0, step] + bias).softmax(0)
        copied = sum(output.attention[0, 0, step, i] for i in range(5) if source[0, i] == word)
        plain += (step + 1) * (
            share * (vocabulary[word] if word < 7 else 0) + (1 - share) * copied
        ).log()
    ours = (output.log_probs(weight, bias, source, targets) * torch.arange(1, 5)).sum()
    assert_close(ours, plain)
    assert_close(
        *(torch.autograd.grad(total, leaves, retain_graph=True) for total in (ours, plain))
    )


@pytest.mark.parametrize("logit", [-1e3, 1e3])
def test_a_copy_gate_at_0_or_1_gives_finite_gradients(logit):
    output, weight, bias, source, targets, leaves = copy_case([logit] * 4)
    total = output.log_probs(weight, bias, source, targets).sum()
    assert total.isfinite()
    assert all(slope.isfinite().all() for slope in torch.autograd.grad(total, leaves))


def test_pointer_generator_follows_sees_equations():
    examples = news(20)
    model = untrained("pgc", examples)
    batch = batch_of(model, examples[:1])
    source, target = batch.items[0].source.tolist(), batch.items[0].target.tolist()
    encoding = model.encode(batch)
    memory, hidden, cell = encoding.memory[0, : len(source)], encoding.hidden[0], encoding.cell[0]
    context, coverage = torch.zeros(32).double(), torch.zeros(len(source)).double()
    lstm, log_likelihood, repeated = model.decoder, 0, 0
    for previous, word in pairwise([START, *target]):
        embedded = model.embedding[previous if previous < model.size else 1]
        x = model.feed(torch.cat([embedded, context]))
        i, f, g, o = (lstm.input_weight @ x + lstm.state_weight @ hidden + lstm.bias).chunk(4)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        hidden = o.sigmoid() * cell.tanh()
        s = torch.cat([cell, hidden])
        inner = [
            model.key(h) + model.query(s) + model.coverage_weight * c
            for h, c in zip(memory, coverage, strict=True)
        ]
        attention = torch.cat([model.energy(v.tanh()) for v in inner]).softmax(0)
        context = attention @ memory
        vocabulary = model.output(model.features(torch.cat([hidden, context]))).softmax(0)
        generate = model.gate(torch.cat([context, s, x])).sigmoid()[0]
        copied = sum(a for a, token in zip(attention, source, strict=True) if token == word)
        generated = vocabulary[word] if word < model.size else 0
        log_likelihood += (generate * generated + (1 - generate) * copied).log()
        repeated += attention.minimum(coverage).sum()
        coverage = coverage + attention
    scores = model.score(encoding, batch.target[:, None])
    ours = torch.stack([scores.log_probs.sum(), scores.losses["coverage"].sum()])
    same_in_value_and_gradient(ours, torch.stack([log_likelihood, repeated]), model)


@given(
    st.lists(st.integers(0, 2), min_size=20, max_size=20),
    st.lists(st.integers(0, 3), min_size=1, max_size=7),
)
def test_copy_cues_equal_their_definitions(source, written):
    starts, stops = [0] * 12 + [12] * 8, [12] * 12 + [20] * 8
    matches = (torch.tensor(written)[:, None] == torch.tensor(source)).double()[None, None]
    bounds = sentence_bounds(torch.tensor([starts]), torch.tensor([stops]))
    cues, _, _ = follow(torch.zeros(1, 1, 4, 20).double(), matches, bounds)

    def ends_at(n, step, i):
        inside = n - 1 <= i < 20 and step >= n - 1
        return inside and source[i - n + 1 : i + 1] == written[step - n + 1 : step + 1]

    for t in range(len(written)):
        copied = [any(ends_at(2, u, i) for u in range(t + 1)) for i in range(20)]
        for i in range(20):
            expected = [
                *(ends_at(n, t, i - 1) for n in (1, 2, 3)),
                any(ends_at(2, t, j) for j in range(i - 6, i)),
                any(ends_at(2, t, j) for j in range(starts[i], i)),
                source[i] in written[: t + 1],
                copied[i],
                sum(copied[max(i - 7, 0) : i + 8]) / 15,
                min(sum(copied[starts[i] : stops[i]]), 8) / 8,
            ]
            assert cues[0, 0, t, :, i].tolist() == pytest.approx(list(map(float, expected)))


def test_article_counts():
    article = Article.of(split_words("red fox ran red fox hid"), Vocabulary([]), 4)
    assert article.counts.T.tolist()[:4] == [
        [2, 2, 1, 2, 2, 1],
        [1, 1, 1, 2, 2, 1],
        [1, 2, 1, 1, 2, 1],
        [2, 1, 1, 2, 1, 1],
    ]
    assert article.lengths.tolist() == [4, 2]


def test_top_tokens_equal_a_plain_topk():
    probs = torch.rand(3, 2, 700, generator=torch.Generator().manual_seed(0))
    log_probs, ids = Distribution(probs).top(5)
    assert torch.equal(ids, probs.topk(5).indices)
    assert_close(log_probs, probs.topk(5).values.log())


@pytest.mark.parametrize("temperature", [1, 0.5, 20])
def test_samples_follow_the_distribution(temperature):
    probs = torch.zeros(200)
    probs[[5, 60, 130]] = torch.tensor([0.4, 0.1, 0.3])  # a ban took the rest
    noise = torch.rand(1, 20_000, 2, generator=torch.Generator().manual_seed(0))
    _, ids = Distribution(probs.expand(1, 20_000, -1)).sample(noise.numpy(), temperature)
    expected = probs ** (1 / temperature) / (probs ** (1 / temperature)).sum()
    assert set(ids.flatten().tolist()) == {5, 60, 130}
    assert_close(ids.flatten().bincount(minlength=200) / 20_000, expected, atol=0.01, rtol=0)


@pytest.mark.parametrize("recipe", ["gan", "rewriter"])
def test_a_policy_step_favours_the_sample_that_beat_its_baseline(recipe):
    examples = news(20)
    generator = untrained(recipe, examples)
    batch = batch_of(generator, examples[:2])
    samples = torch.tensor([[[5, 6, END], [7, 8, END]], [[9, 10, END], [11, 12, END]]])
    rewards = advantages(torch.tensor([[0.9, 0.7], [0.1, 0.3]]))[..., None]

    def likelihoods():
        return generator.score(generator.encode(batch), samples).log_probs.sum(2)

    before = likelihoods()
    policy_loss(generator, generator.encode(batch), samples, rewards).backward()
    torch.optim.SGD(generator.parameters(), 1e-3).step()
    assert (likelihoods() > before).tolist() == [[True, False], [False, True]]


def test_policy_samples_come_from_the_distribution_that_rescores_them():
    examples = news(20)
    generator = untrained("rewriter", examples)
    generator.output_bias.data[[UNKNOWN, END]] = torch.tensor([12.0, 8]).double()
    batch = batch_of(generator, examples[:1])
    encoding = generator.encode(batch)
    first = draw_samples(generator, encoding, 2000, 1)[0, :, 0]
    expected = (
        generator.score(encoding, torch.tensor([[[UNKNOWN], [END]]])).log_probs.exp().flatten()
    )
    assert expected.min() > 0.08
    assert_close(first.bincount()[[UNKNOWN, END]].double() / 2000, expected, atol=0.03, rtol=0)


def test_an_unknown_word_earns_no_reward():
    generator = untrained("rewriter", news(20))
    batch = batch_of(generator, [news(1)[0]._replace(target="Xqz")])
    reward = Rewards({"rouge1": 1}, generator.codec, None, ["English"])
    assert batch.target[0, 0] == UNKNOWN and reward(batch, batch.target[:, None])[0] == 0


def test_each_sample_is_rewarded_against_its_own_reference():
    examples = [
        news(1)[0]._replace(source="Ann sold her old boat. Bo painted his new drum.", target=target)
        for target in ("Ann sold her old boat.", "Bo painted his new drum.")
    ]
    generator = untrained("rewriter", examples)
    batch = batch_of(generator, examples)
    spliced = batch_of(generator, [examples[0]._replace(target="Ann sold her new drum.")]).target
    samples = torch.cat([batch.target, spliced]).expand(2, -1, -1)
    reward = Rewards({"rouge1": 1, "splices": -0.1}, generator.codec, None, ["English"])
    assert_close(reward(batch, samples)[0], torch.tensor([[1, 0, 0.5], [0, 1, 0.3]]))


def test_the_critic_ignores_padding_and_sees_all_copied_words_alike():
    torch.manual_seed(0)
    critic = Critic(CriticSettings(embedding=4, filters=4), 10)
    logits = critic(torch.tensor([[5, 12, 6, 0, 0, 0], [5, 1, 6, 0, 0, 0], [5, 7, 6, 0, 0, 0]]))
    assert_close(logits[:2], critic(torch.tensor([[5, 30, 6]])).expand(2))
    assert logits[2] != logits[0]


def test_the_discriminators_loss_is_the_papers():
    loss = discriminator_loss(torch.logit, torch.tensor([0.8]), torch.tensor([0.3]))
    assert loss.total.item() == pytest.approx(-math.log(0.8) - math.log(1 - 0.3))
    assert loss.figures["discriminator_accuracy"] == 100


@pytest.mark.parametrize("recipe", GENERATORS)
def test_bfloat16_agrees_with_float32(recipe):
    examples = examples_for(recipe, 20)
    generator = untrained(recipe, examples).float()
    batch = batch_of(generator, examples[:4])

    def run(enabled):
        with torch.autocast("cpu", torch.bfloat16, enabled=enabled):
            encoding = generator.encode(batch, teacher=True, seeds=range(4))
            encoding = replace(encoding, wanted=torch.tensor([0, 4, 0, 9]))
            total = generator.score(encoding, batch.target[:, None]).log_probs.sum()
        slopes = torch.autograd.grad(
            total, list(trained_weights(generator).values()), materialize_grads=True
        )
        return total.item(), torch.cat([slope.flatten() for slope in slopes])

    if not torch.cpu.get_capabilities().get("avx512_bf16"):
        pytest.skip("this processor trains in float32")
    (fast, fast_slope), (exact, slope) = run(True), run(False)
    assert fast == pytest.approx(exact, rel=0.02)
    assert torch.cosine_similarity(fast_slope, slope, 0) > 0.99
