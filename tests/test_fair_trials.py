"""What makes a comparison of the papers' parts fair: controls, subgraphs, budgets and critics."""

import random
from collections import defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from test_comparing import compare, corpus
from toys import (
    batch_of,
    examples_for,
    log_of,
    news,
    same_weights,
    stories,
    tiny_settings,
    train_tiny,
    untrained,
)

import prosefold
from prosefold.corpus.example import Example
from prosefold.graph.store import Edge, Graph
from prosefold.graph.subgraph import Neighbourhoods
from prosefold.graph.usage import Usage
from prosefold.lab.codecs.edits import Mark, Source
from prosefold.lab.comparison.plan import control_for
from prosefold.lab.layers.critic import build_critic
from prosefold.lab.objectives.support import support, support_loss
from prosefold.lab.training import loop
from prosefold.lab.training.order import TrainingSet
from prosefold.recipes import load_recipe

STAR = Graph.of([Edge("a", "To", leaf) for leaf in "bcd"] + [Edge("c", "To", "d")], "en")
ARTICLE = "Police said that Ann did not take the car. Bob has sold his old boat to a friend."


@pytest.mark.parametrize(("recipe", "make"), [("gan", news), ("cteg", stories)])
def test_a_control_meets_the_same_batches(tmp_path, monkeypatch, recipe, make):
    met, draw = defaultdict(list), TrainingSet.batch

    def watched(data, *arguments):
        batch = draw(data, *arguments)
        met[data].append(batch.target.tolist())
        return batch

    monkeypatch.setattr(TrainingSet, "batch", watched)
    corpus(tmp_path / "data", recipe, make)
    settings = tiny_settings(recipe) | {"stages.discriminator.steps": 2, "search.max_tokens": 12}
    compare([recipe], tmp_path, control=True, epochs=0.5, sample=2, settings=settings)
    trial, control = met.values()
    assert trial[-2:] == control and control[0] != control[1]


def test_a_control_has_its_stages_latents_and_updates():
    recipes = (control_for(load_recipe(name)) for name in ("tegke", "writer", "cteg"))
    stages = [list(recipe.stages.values())[-1] for recipe in recipes]
    assert [(s.teacher, s.updates) for s in stages] == [(True, 1), (False, 1), (True, 2)]


def test_seeds_can_share_their_pretraining(tmp_path):
    corpus(tmp_path / "data", "tegke", stories)
    options = {"seeds": 2, "pretrain_once": True, "control": True, "sample": 4}
    table = compare(["tav", "tegke"], tmp_path, **options)
    runs = tmp_path / "out" / "runs"

    def alike(stage):
        return same_weights(*map(prosefold.load, runs.glob(f"tegke/seed-[01]/stages/{stage}")))

    assert alike("reconstruction") and not alike("adversarial")
    assert not (runs / "tav" / "seed-1").exists() and (runs / "tegke+likelihood/seed-1").exists()
    assert any("share one run" in note for note in table.notes)


@pytest.mark.parametrize("kept", [False, True])
def test_a_kept_stage_wins_over_a_better_score(pairs, tmp_path, monkeypatch, kept):
    scores = ({"score": -number, "words": 1} for number in range(99))
    monkeypatch.setattr(loop, "validate", lambda *_: next(scores))
    settings = {"stages.coverage.share": 7, "stages.coverage.kept": kept}
    train_tiny("pgc", pairs, tmp_path / "run", settings | {"search.fit_lengths": False}, steps=2)
    assert log_of(tmp_path / "run", "final")[0]["stage"].startswith("coverage") == kept


@pytest.mark.parametrize("dropout", [False, True])
def test_dropout_is_switched_alone(dropout):
    generator = untrained("writer", stories(20))
    generator.train_with(dropout)
    drops = [m.training for m in generator.modules() if isinstance(m, torch.nn.Dropout)]
    assert set(drops) == {dropout} and generator.training and generator.latents.training


@given(st.lists(st.sets(st.integers(0, 3), min_size=1), min_size=2, max_size=12))
def test_usage_with_an_essay_left_out_equals_plain_counts_without_it(essays):
    own, *others = essays
    usage = Usage.count(STAR, [np.array(list(essay)) for essay in essays])
    gains = usage.gains(STAR.heads, np.arange(4), STAR.tails, np.array(list(own)))
    plain = []
    for start, end in zip(STAR.heads, STAR.tails, strict=True):
        with_start = [essay for essay in others if start in essay]
        given_start = sum(end in essay for essay in with_start) / (len(with_start) + 5)
        plain.append(given_start - sum(end in essay for essay in others) / len(others))
    assert gains == pytest.approx(plain)


def test_usage_passes_over_a_word_that_every_essay_has():
    a, b, _, d = map(STAR.find, "abcd")
    usage = Usage.count(STAR, [np.array([a, b, d])] * 9 + [np.array([b])] * 30)
    kept = [Neighbourhoods(STAR, usage=u).around([a], 1, 1).nodes[1] for u in (None, usage)]
    assert kept == [b, d]


def test_mtas_shares_start_even():
    examples = examples_for("mta", 8)
    generator = untrained("mta", examples)
    torch.nn.init.zeros_(generator.budget.weight)
    batch = batch_of(generator, examples)
    shares = generator.encode(batch, teacher=True).shares * (batch.source > 0)
    assert shares.sum(1).tolist() == pytest.approx([1] * 8)


@pytest.fixture
def source():
    codec = untrained("gan-article", news(4)).codec
    return Source(codec, codec.encode(Example(0, ARTICLE, "Bob has sold his boat.")))


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("bob has sold his old boat to a friend .", {}),
        ("ann did take the car .", {Mark.LEFT_OUT: "police said that not"}),
        (
            "police said that ann has sold his old boat to a friend .",
            {Mark.LEFT_OUT: "did not take the car . bob", Mark.SPLICED: "has"},
        ),
        ("bob has sold his new boat to a friend .", {Mark.NEW: "new", Mark.LEFT_OUT: "old"}),
    ],
)
def test_a_sentence_is_read_as_an_edit_of_the_article(source, sentence, expected):
    edit = source.edit(sentence.split())
    found = {mark: " ".join(w for w, m in edit if m == mark) for _, mark in edit}
    assert {mark: words for mark, words in found.items() if mark != Mark.COPIED} == expected


def test_each_kind_of_corruption_is_made(source):
    made = {
        " ".join(false)
        for seed in range(9)
        for false in source.corruptions(source.sentences[0], random.Random(seed))
    }
    assert "police said that ann did take the car ." in made
    assert "ann did not take the car ." in made
    assert "bob said that ann did not take the car ." in made
    assert any(false.startswith("police") and false.endswith("friend .") for false in made)
    assert not made & {" ".join(sentence) for sentence in source.sentences}


def test_a_critic_that_reads_the_article_learns_to_doubt_a_splice():
    rows = [Example(0, ARTICLE, "Bob has sold his old boat.")] * 2
    generator = untrained("gan-article", rows)
    batch, codec = batch_of(generator, rows), generator.codec
    spliced = "Police said that Ann has sold his old boat."
    false = batch_of(generator, [row._replace(target=spliced) for row in rows]).target
    critic = build_critic(load_recipe("gan-article").critic, generator.size)
    optimizer = torch.optim.Adam(critic.parameters(), 3e-3)
    for _ in range(30):
        optimizer.zero_grad()
        support_loss(critic, codec, batch, batch.target[:, :0]).total.backward()
        optimizer.step()
    true, doubted = (support(critic, codec, batch, ids[:, None]) for ids in (batch.target, false))
    assert doubted.max() < 0.5 < true.min()
