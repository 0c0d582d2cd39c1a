"""Each part of training moves the weights, and the log shows by how much."""

from contextlib import nullcontext
from copy import deepcopy

import pytest
import torch
from toys import (
    GRAPH,
    TRAINED,
    batch_of,
    corpus_for,
    examples_for,
    log_of,
    stories,
    tiny_settings,
    train_tiny,
    trained_weights,
    untrained,
)

import prosefold
from prosefold.lab.layers.critic import build_critic
from prosefold.lab.objectives.likelihood import Loss
from prosefold.lab.training.cycles import Players, cycle_for
from prosefold.lab.training.updates import Updater
from prosefold.lab.training.validation import share_used
from prosefold.recipes import load_recipe
from prosefold.recipes.schema import Stage
from prosefold.summarize.summarizer import Summarizer

TERMS = {"policy-gradient": "policy", "wasserstein": "adversarial"}
ADVERSARIAL = [
    (recipe, name)
    for recipe in TRAINED
    for name, stage in load_recipe(recipe).stages.items()
    if stage.objective in TERMS and not recipe.startswith("tegke-")
]


def scaled(loss, term, weight):
    terms = {name: weight * value if name == term else value for name, value in loss.terms.items()}
    return Loss(terms, loss.figures)


@pytest.mark.parametrize(("recipe", "name"), ADVERSARIAL)
def test_an_adversarial_term_changes_the_step_and_weighing_it_does_not(recipe, name):
    plan, examples = load_recipe(recipe, settings=tiny_settings(recipe)), examples_for(recipe, 4)
    if recipe == "summarizer":  # it needs more sentences than it chooses
        examples = [row._replace(source=" ".join(e.source for e in examples)) for row in examples]
    stage, first = plan.stages[name], untrained(recipe, examples).float()
    term = TERMS[stage.objective]

    def step(weight, weighs=False):
        torch.manual_seed(0)
        generator = deepcopy(first)
        players = Players(generator, plan.critic and build_critic(plan.critic, generator.size), 9)
        updates = cycle_for(stage, players, examples)(batch_of(generator, examples))
        updates = ((network, scaled(loss, term, weight)) for network, loss in updates)
        figures = Updater(stage, players, plan.critic).follow(updates, nullcontext, weighs)
        return torch.cat([w.flatten() for w in trained_weights(generator).values()]), figures

    (weighed, figures), (plain, _), (without, silent) = step(1, True), step(1), step(0, True)
    assert torch.equal(weighed, plain) and not torch.equal(plain, without)
    assert figures[f"grad_{term}"] > 0 == silent[f"grad_{term}"]


def test_each_terms_norm_is_of_its_own_weighted_gradient_before_clipping():
    layer = torch.nn.Linear(2, 1)
    layer.clipped_apart = ()
    loss = Loss({"first": layer.weight[0] @ torch.tensor([3.0, 4.0])}, {})
    loss += 7 * Loss({"second": layer.bias.sum()}, {})
    figures = Updater(Stage(), Players(layer, None, 0), None).update("generator", loss, True)
    assert figures == {"grad_first": 5, "grad_second": 7}


@pytest.mark.parametrize(
    ("recipe", "in_training", "in_validation"),
    [
        ("gan", "reward grad_policy grad_coverage grad_discriminator", "discriminator_accuracy"),
        ("tegke", "grad_adversarial grad_transfer grad_penalty", "critic_accuracy nodes_used"),
    ],
)
def test_the_log_shows_each_part(tmp_path, recipe, in_training, in_validation):
    data = corpus_for(recipe, tmp_path / "rows.jsonl", examples_for(recipe, 12))
    stages = load_recipe(recipe).stages
    settings = {f"stages.{name}.share": 1 for name in stages} | {"search.max_tokens": 12}
    train_tiny(recipe, data, tmp_path / "run", settings, steps=len(stages))
    training, validation = (log_of(tmp_path / "run", e)[-1] for e in ("training", "validation"))
    assert all(training[name] > 0 for name in ("grad_likelihood", *in_training.split()))
    assert all(0 <= validation[name] <= 100 for name in in_validation.split())


def test_the_share_of_nodes_that_essays_use():
    codec = untrained("writer", stories(50), **{"model.hops": 1}).codec
    assert codec.graph.to_bytes() == GRAPH.to_bytes()
    nodes = [codec.graph_words(topics) for topics in (["otter"], ["lynx", "stoat"])]
    assert [set(own) for own in nodes] == [{"boat"}, {"drum", "lantern"}]
    essays = [["the", "otter", "drum"], ["a", "lantern", "boat"]]
    assert share_used(nodes, essays) == pytest.approx(100 / 3)


@pytest.mark.parametrize(("text", "warning"), [("", "writes nothing"), ("A.", "the same text")])
def test_training_warns_of_a_useless_run(pairs, tmp_path, capsys, monkeypatch, text, warning):
    monkeypatch.setattr(Summarizer, "stream", lambda _, texts: [text for _ in texts])
    prosefold.train("abs", data=pairs, out=tmp_path / "run", steps=2, settings=tiny_settings("abs"))
    printed = capsys.readouterr().err
    assert "too few steps to learn much (2 in likelihood)" in printed and warning in printed
