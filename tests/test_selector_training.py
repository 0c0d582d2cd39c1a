"""The `summarizer`'s network, losses and search, each against a plain version."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from toys import ARTICLE, devices, log_of, news, train_tiny, untrained, write_corpus

import prosefold
from prosefold.corpus.example import Example
from prosefold.documents.plain import read_plain
from prosefold.lab.engines.opening import model_of, open_for_training
from prosefold.lab.objectives.selection import holding_loss, selection_loss, selection_rouge
from prosefold.metrics.rouge import Rouge
from prosefold.recipes import load_recipe
from prosefold.summarize import selector
from prosefold.summarize.candidates import Candidate
from prosefold.summarize.choosing import PAIR_WEIGHT, Chances, choose, table_of
from prosefold.summarize.features import features_of
from prosefold.summarize.length import Length
from prosefold.summarize.reading import Reading

PLACES = "harbour market bridge library station orchard school quarry".split()  # noqa: SIM905
SLEEPY = [f"The old {place} was quiet all week." for place in PLACES]
CHINESE = ["今天的天气非常晴朗", "很多人在公园里散步", "河边的树木已经发芽", "孩子们在学校里读书"]


def reports(count, seed=0):
    """The reference is the sentence about a fire, wherever it stands."""
    chance, rows = random.Random(seed), []
    for number in range(count):
        wanted = f"A fire destroyed {chance.randint(2, 99)} houses near the river."
        sentences = chance.sample(SLEEPY, 5)
        sentences.insert(chance.randint(1, 5), wanted)
        rows.append(Example(str(number), " ".join(sentences), wanted))
    return rows


def batch_for(examples, **settings):
    scorer = untrained("summarizer", examples, **settings)
    return scorer, scorer.batch([scorer.codec.encode(example) for example in examples])


def test_a_documents_neighbours_change_nothing():
    scorer, batch = batch_for(news(5))
    alone = [scorer.rates(scorer.batch([item])) for item in batch.items]
    assert_close(scorer.rates(batch), tuple(map(torch.cat, zip(*alone, strict=True))))


@pytest.mark.parametrize("stage", ["likelihood", "reward"])
def test_each_loss_reaches_every_weight(stage):
    scorer, batch = batch_for(reports(4))
    rates, reward = scorer.rates(batch), load_recipe("summarizer").stages["reward"]
    loss = (
        selection_loss(*rates, batch, reward) if stage == "reward" else holding_loss(*rates, batch)
    )
    loss.total.backward()
    assert [name for name, weight in scorer.named_parameters() if not weight.grad.any()] == []


def test_the_loss_is_a_weighted_binary_cross_entropy():
    scorer, batch = batch_for([Example("", "Dogs bark at dogs.", "dog bark dog")])
    stems, pairs = scorer.rates(batch)
    own, details = batch.items[0].details, batch.details
    assert details["held_stems"][own["stems"]].tolist() == [2, 1, 0, 2, 0]
    assert details["held_pairs"][own["pairs"]].tolist() == [1, 0, 0, 0, 0]

    def entropy(rate, held):
        chance = 1 - math.exp(-rate)
        return -math.log(chance if held else 1 - chance)

    plain = sum(2 * entropy(*two) for two in zip(pairs.tolist(), own["held_pairs"], strict=True))
    for rates, count in zip(stems.tolist(), own["held_stems"], strict=True):
        plain += sum(w * entropy(rates[n], count > n) for n, w in enumerate([1, 0.3, 0.3]))
    assert holding_loss(stems, pairs, batch).total.item() == pytest.approx(plain / 3)


def test_the_reward_is_rouge_1():
    examples = reports(3)
    examples[1] = examples[1]._replace(target="The fire was near the old school")
    _, batch = batch_for(examples)
    chosen = (torch.rand(18, 4, generator=torch.Generator().manual_seed(0)) < 0.5).double()
    stems = batch.details["held_stems"][:, None] > torch.arange(3)
    rewards = selection_rouge(batch, chosen, stems, batch.details["held_pairs"] > 0, (1, 0))
    for example, rows, own in zip(examples, chosen.split(6), rewards, strict=True):
        sentences = example.source.split(". ")
        texts = [" ".join(itertools.compress(sentences, column)) for column in rows.T]
        real = Rouge.suited_to([example.target]).score(texts, [example.target] * 4)[:, 0]
        assert (100 * own).tolist() == pytest.approx(real.tolist())


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_finds_the_best_selection(summarizer, seed):
    reading, chance = Reading.of(read_plain(ARTICLE)), np.random.default_rng(seed)
    features = features_of(reading, summarizer.engine.vocabulary)
    chances = Chances(
        chance.random((features.stems.max() + 1, 3)) ** 3,
        chance.random(features.pairs.max() + 1) ** 6,
    )
    candidates = [Candidate(n, list(reading.sentences[n])) for n in range(1, 7)]

    def words_of(candidate):
        return [index for index in candidate.kept if reading.counted[index]]

    def worth(numbers):
        words = [words_of(candidates[number]) for number in numbers]
        stems = Counter(features.stems[index] for own in words for index in own)
        pairs = {features.pairs[index] for own in words for index in own[:-1]}
        matches = sum(chances.stems[stem, :count].sum() for stem, count in stems.items())
        matches += PAIR_WEIGHT * sum(chances.pairs[pair] for pair in pairs)
        return matches / (stems.total() + 50) if stems.total() <= 70 else 0

    subsets = [list(s) for size in range(1, 7) for s in itertools.combinations(range(6), size)]
    nothing = np.zeros(len(reading.sentences), int)
    table = table_of(reading, features, chances, candidates, nothing, nothing)
    assert choose(table, Length(0, 70, 50), 32, 0, 0) == max(subsets, key=worth)


@devices
def test_it_learns_what_references_take_and_onnx_agrees_with_torch(device, tmp_path, monkeypatch):
    data = write_corpus(tmp_path / "rows.csv", reports(60))
    model = train_tiny("summarizer", data, tmp_path / "run", steps=80, device=device)
    fresh = reports(8, seed=1)
    assert [str(model.summarize(e.source, sentences=1)) for e in fresh] == [e.target for e in fresh]
    assert any("reward" in record for record in log_of(tmp_path / "run", "training"))

    found, chances_of = [], selector.chances_of
    monkeypatch.setattr(
        selector, "chances_of", lambda *a: found.append(chances_of(*a)) or found[-1]
    )
    for each in (model, model_of(open_for_training(tmp_path / "run"))):
        each.summarize(ARTICLE)
    assert_close(*map(vars, found), atol=1e-4, rtol=1e-3)


def test_chinese_pairs_train_it(tmp_path):
    chance, rows = random.Random(0), []
    for number in range(60):
        wanted = f"一场大火烧毁了{chance.randint(2, 99)}间房屋。"
        sentences = [f"{sentence}。" for sentence in chance.sample(CHINESE, 4)]
        sentences.insert(chance.randint(1, 4), wanted)
        rows.append(Example(str(number), "".join(sentences), wanted))
    model = train_tiny(
        "summarizer", write_corpus(tmp_path / "zh.csv", rows[5:]), tmp_path / "run", steps=80
    )
    assert [str(model.summarize(e.source, sentences=1)) for e in rows[:5]] == [
        e.target for e in rows[:5]
    ]


def test_fine_tuning_starts_from_the_bundled_model(summarizer, tmp_path):
    data = write_corpus(tmp_path / "rows.csv", reports(30))
    options = {"from_model": "summarizer", "steps": 2, "quiet": True}
    prosefold.train("summarizer", data=data, out=tmp_path / "run", **options)
    ours, theirs = (open_for_training(m).generator for m in (tmp_path / "run", "summarizer"))
    assert_close(ours.embedding, theirs.embedding, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("target", "warns"),
    [("Fire", True), ("Flames gut homes along our town's water", True), (None, False)],
)
def test_references_that_choosing_cannot_reach_are_named_at_the_start(run, tmp_path, target, warns):
    rows = [row._replace(target=target or row.target) for row in reports(20)]
    data = write_corpus(tmp_path / "rows.csv", rows)
    result = run("train", "summarizer", "--data", data, "--out", tmp_path / "run", "--steps", 1)
    assert result.code == 0
    assert ("rewriter" in result.err.partition("training ")[0]) == warns
