"""Each baseline's own mechanism, at work."""

import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.testing import assert_close
from toys import (
    ANIMALS,
    THINGS,
    batch_of,
    news,
    same_in_value_and_gradient,
    stories,
    train_tiny,
    untrained,
    write_corpus,
)

import prosefold
from prosefold.lab.engines.kinds import build_generator
from prosefold.lab.layers.contract import shifted
from prosefold.lab.layers.critic import TopicCritic
from prosefold.lab.objectives import policy_gradient
from prosefold.lab.objectives.policy_gradient import (
    draw_samples,
    rolled_out,
    topic_discriminator_loss,
)
from prosefold.lab.training import cycles
from prosefold.recipes import load_recipe
from prosefold.recipes.schema import CriticSettings
from prosefold.text.vocabulary import END, PAD, START


def states_along(generator, batch, encoding):
    states = [generator.start(encoding, 1)]
    for tokens in shifted(batch.target[:, None]).unbind(2):
        states.append(generator.step(encoding, states[-1], tokens)[0])
    return states


def one_row(recipe, examples, **settings):
    generator = untrained(recipe, examples, **settings)
    batch = batch_of(generator, [max(examples, key=lambda row: len(row.source))])
    return generator, batch, generator.encode(batch, teacher=True, seeds=[0])


@pytest.mark.parametrize("recipe", ["abs", "deep-rl"])
def test_temporal_attention_discounts_what_was_attended(recipe):
    generator, batch, encoding = one_row(recipe, news(20))
    state, token = states_along(generator, batch, encoding)[2], batch.target[:, 1:2]
    before = generator.step(encoding, state, token)[2][0, 0]
    much_attended = state.attended.clone()
    much_attended[..., 3] += np.log(10)
    after = generator.step(encoding, replace(state, attended=much_attended), token)[2][0, 0]
    assert (after[3] / after[0]).item() == pytest.approx((before[3] / before[0]).item() / 10)


def test_abs_trains_on_the_batchs_words_and_the_commonest():
    generator, batch, encoding = one_row("abs", news(40), **{"model.common_words": 8})
    targets = batch.target[:, None]
    kept = {*range(8), *batch.source.flatten().tolist(), *targets.flatten().tolist()}
    assert len(kept) < generator.size
    probs = generator.score(encoding, targets, soft=True).soft_words
    cut = probs.gather(3, targets[..., None])[..., 0] / probs[..., sorted(kept)].sum(3)
    assert_close(generator.train().score(encoding, targets).log_probs, cut.log() * (targets != PAD))


def test_deep_rl_follows_its_equations():
    model, batch, encoding = one_row("deep-rl", news(20))
    source, target = batch.items[0].source.tolist(), batch.items[0].target.tolist()
    memory, hidden, cell = encoding.memory[0, : len(source)], encoding.hidden[0], encoding.cell[0]
    w_source, w_past = model.queries.weight.chunk(2)
    scores, past, plain = [], [], 0
    for previous, word in pairwise([START, *target]):
        x = model.embedding[previous if previous < model.size else 1] * 24**0.5
        hidden, cell = model.decoder.step(x, hidden, cell)
        score = (memory @ w_source @ hidden).exp()
        attention = score / sum(scores) if scores else score
        attention = attention / attention.sum()
        own = torch.zeros_like(hidden)
        if past:
            own = (torch.stack(past) @ w_past @ hidden).softmax(0) @ torch.stack(past)
        features = torch.cat([hidden, attention @ memory, own])
        vocabulary = (
            (model.embedding @ model.to_output).tanh() @ features + model.output_bias
        ).softmax(0)
        generate = model.gate(features).sigmoid()[0]
        copied = sum(a for a, token in zip(attention, source, strict=True) if token == word)
        plain += (
            generate * (vocabulary[word] if word < model.size else 0) + (1 - generate) * copied
        ).log()
        scores, past = [*scores, score], [*past, hidden]
    same_in_value_and_gradient(
        model.score(encoding, batch.target[:, None]).log_probs.sum(), plain, model
    )


def test_deep_rl_reads_its_own_word_a_quarter_of_the_time():
    generator = untrained("deep-rl", news(20))
    generator.output_bias.data[END], generator.gate.bias.data[0] = 100, 100
    batch = batch_of(generator, news(200))
    encoding, targets = generator.encode(batch), batch.target[:, None, :5]
    assert torch.equal(generator.inputs_for(encoding, targets), shifted(targets))
    fed = generator.train().inputs_for(encoding, targets)[..., 1:]
    assert (fed == END).double().mean().item() == pytest.approx(0.25, abs=0.05)


def test_self_critical_training_compares_a_sample_with_the_greedy_text(monkeypatch):
    examples = news(20)
    generator, stage = untrained("deep-rl", examples), load_recipe("deep-rl").stages["reward"]
    batch = batch_of(generator, examples[:1])
    sample = torch.tensor([[[*batch.target[0, :2], END, PAD]]])  # 2 of 4 words: ROUGE-L is 2/3
    monkeypatch.setattr(cycles, "draw_samples", lambda *_: sample)
    monkeypatch.setattr(cycles, "greedy_texts", lambda *_: batch.target[:, None])
    ((_, loss),) = cycles.cycle_for(stage, cycles.Players(generator, None, 9), examples)(batch)
    policy = (1 - 2 / 3) * generator.score(generator.encode(batch), sample).log_probs.sum() / 3
    assert loss.total.item() == pytest.approx(
        (0.9984 * policy + 0.0016 * loss.figures["loss"]).item()
    )


def test_tav_sees_only_the_mean_topic_and_tat_attends():
    examples = stories(20)
    rows = [examples[0]._replace(source=s) for s in ("otter\nboat", "boat\notter")]
    for recipe, attends in (("tav", False), ("tat", True)):
        generator = untrained(recipe, examples)
        batch = batch_of(generator, rows)
        scores = generator.score(generator.encode(batch), batch.target[:, None])
        assert_close(*scores.log_probs)
        assert (scores.attention["topics"][..., 0].std() > 1e-3) == attends


@pytest.mark.parametrize("recipe", ["mta", "mta-literal"])
def test_mtas_coverage_falls_by_attention_over_budget_and_gets_gradient(recipe):
    generator, batch, encoding = one_row(recipe, stories(20))
    topics, length = len(batch.items[0].source), len(batch.items[0].target)
    coverage = torch.cat(
        [state.coverage[0, :, :topics] for state in states_along(generator, batch, encoding)]
    )
    scores = generator.score(encoding, batch.target[:, None])
    attention = scores.attention["topics"][0, 0, :, :topics]
    slots = torch.nn.functional.pad(encoding.topics[0, :topics], (0, 0, 0, 5 - topics)).flatten()
    odds = (generator.budget.weight @ slots).exp()[:topics] / (topics - 1 if recipe == "mta" else 1)
    budget = length * odds / (1 + odds)
    assert (coverage[0] == 1).all() and (coverage.diff(dim=0) < 0).all()
    assert_close(-coverage.diff(dim=0), attention / budget)
    assert_close(scores.losses["coverage"].sum(), ((budget - attention[:length].sum(0)) ** 2).sum())
    assert torch.autograd.grad(scores.log_probs.sum(), generator.budget.weight)[0].any()


def test_ctegs_memory_is_rewritten_by_each_word_and_gets_gradient():
    generator, batch, encoding = one_row("cteg", stories(20))
    first, second = (state.memory[0, 0] for state in states_along(generator, batch, encoding)[1:3])
    (u1, u2), (v1, v2) = generator.from_memory.weight.chunk(2), generator.from_word.weight.chunk(2)
    word = generator.embed(batch.target[0, 0])
    gate = (first @ u2.T + v2 @ word).sigmoid()
    assert_close(second, (1 - gate) * first + gate * (first @ u1.T + v1 @ word).tanh())
    assert not torch.allclose(first, second)
    total = generator.score(encoding, batch.target[:, None]).log_probs.sum()
    slopes = torch.autograd.grad(total, [generator.from_memory.weight, generator.from_word.weight])
    assert all(half.any() for slope in slopes for half in slope.chunk(2))


def test_the_multi_label_discriminators_loss_and_reward():
    torch.manual_seed(0)
    critic = TopicCritic(CriticSettings(embedding=4, filters=4), 9)
    topics, real, made = (
        torch.tensor([[5, 7, 0]]),
        torch.tensor([[4, 5, 7]]),
        torch.tensor([[8, 8, 6]]),
    )
    logits = torch.cat([torch.column_stack(critic.labels(text)) for text in (real, made)])
    labels = torch.zeros(2, 10)
    labels[0, [5, 7]] = labels[1, 9] = 1
    plain = binary_cross_entropy_with_logits(logits, labels, reduction="sum")
    assert_close(topic_discriminator_loss(critic, topics, real, made).total, plain)
    assert_close(critic.belief(topics, made)[0], logits[1, [5, 7]].sigmoid().mean())


def test_rollouts_keep_their_prefix_and_reward_its_stretch():
    generator, _, encoding = one_row("cteg", stories(20))
    sample, seen = torch.tensor([[[5, 6, 7, 8, 9, END]]]), []

    def complete(prefixes):
        seen.append(draw_samples(generator, encoding, 2, 9, prefixes)[0])
        return torch.tensor([[0.2, 0.4]]) * len(seen)

    rewards = rolled_out(complete, sample, torch.tensor([[0.9]]), 2, 2)
    assert_close(rewards, torch.tensor([[[0.3, 0.3, 0.6, 0.6, 0.9, 0.9]]]))
    assert all(
        texts[0, :2].tolist() == [5, 6] and texts[1, :4].tolist() == [5, 6, 7, 8] for texts in seen
    )
    assert not torch.equal(*(texts[0, :4] for texts in seen))
    assert policy_gradient.greedy_texts(generator, encoding, 9).shape[:2] == (1, 1)


def test_sctkg_draws_one_latent_a_sentence():
    generator, batch, encoding = one_row("sctkg", stories(20))
    length = len(batch.items[0].target)
    plans = [state.plan for state in states_along(generator, batch, encoding)[: length + 1]]
    read = generator.codec.words(batch.items[0], batch.target[0, : length - 1].tolist())
    changed = [not torch.equal(*pair) for pair in pairwise(plans)]
    assert changed == [True, *(word == "." for word in read)] and sum(changed) > 2
    kl = generator.score(encoding, batch.target[:, None]).losses["kl"]
    assert (kl > 0).tolist() == changed


def test_sctkg_writes_the_requested_sentiment(tmp_path, run):
    chance, verbs, rows = random.Random(0), {"glad": "loved", "sad": "lost"}, []
    for number in range(80):
        animal, thing, moods = (
            chance.choice(ANIMALS),
            chance.choice(THINGS),
            chance.choices(list(verbs), k=2),
        )
        essay = f"The {animal} {verbs[moods[0]]} it. A {thing} was {verbs[moods[1]]}."
        rows.append([number, f"{animal}, {thing}", essay, ", ".join(moods)])
    data = write_corpus(tmp_path / "rows.csv", rows, ("id", "topics", "essay", "Sentiment"))
    settings = {"model.dropout": 0, "stages.likelihood.learning_rate": 0.01}
    settings |= {f"stages.{name}.share": 0 for name in ("discriminator", "adversarial")}
    train_tiny("sctkg", data, tmp_path / "run", settings, steps=250)
    model = prosefold.load(tmp_path / "run" / "stages" / "likelihood")
    for asked, expected in {
        "glad": "loved loved",
        "SAD": "lost lost",
        "sad, glad": "lost loved",
    }.items():
        for essay in model.write([[animal, "map"] for animal in ANIMALS], sentiment=asked):
            assert [w.text for w in essay.words if w.text in verbs.values()] == expected.split()
    assert (
        "choose from glad, sad"
        in run("write", "lynx", "--model", tmp_path / "run", "--sentiment", "x").err
    )
    assert "no sentiments" in run("write", "lynx", "--model", "writer", "--sentiment", "sad").err


@pytest.mark.parametrize("recipe", ["abs", "deep-rl", "tav", "tat", "mta", "cteg", "sctkg"])
def test_the_paper_size_scores_a_batch(recipe):
    plan = load_recipe(recipe, "paper")
    examples = (stories if plan.writes_essays else news)(20)
    generator = build_generator(plan.model, untrained(recipe, examples).codec)
    batch = batch_of(generator, examples[:2])
    total = generator.score(
        generator.encode(batch, teacher=True), batch.target[:, None]
    ).log_probs.sum()
    assert -1e3 < total < 0 and plan.model.vocabulary == 50_000
