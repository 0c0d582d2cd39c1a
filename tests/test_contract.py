"""What must hold for every recipe."""

import itertools
import json
import subprocess
import sys
from functools import partial

import pytest
import torch
from torch.testing import assert_close
from toys import (
    GENERATORS,
    ON_BACKBONES,
    RECIPES,
    TRAINED,
    VARIANTS,
    batch_of,
    corpus_for,
    examples_for,
    log_of,
    same_weights,
    texts_of,
    tiny_settings,
    train_tiny,
    trained_weights,
    untrained,
)

import prosefold
from prosefold.lab.layers.contract import shifted
from prosefold.lab.search.lengths import Lengths
from prosefold.lab.search.loop import search
from prosefold.lab.search.rules import Never, NoRepeats
from prosefold.lab.search.strategies import Beam, Greedy, Sampling
from prosefold.lab.training import loop
from prosefold.recipes import load_recipe
from prosefold.text.vocabulary import END, PAD, UNKNOWN

every_trained = pytest.mark.parametrize("recipe", TRAINED)
every_generator = pytest.mark.parametrize("recipe", GENERATORS)


def setup(recipe, rows=5):
    examples = examples_for(recipe, 30)
    generator = untrained(recipe, examples)
    return generator, examples[:rows], batch_of(generator, examples[:rows])


def tolerance(recipe):
    """transformers computes its norms in float32, whatever the weights' type."""
    return {"rtol": 1e-4, "atol": 1e-4} if recipe in ON_BACKBONES else {}


def stages_of(recipe):
    stages = load_recipe(recipe, settings=tiny_settings(recipe)).stages
    return [name for name, stage in stages.items() if stage.share]


def tokens_found(generator, batch, strategy, seeds=range(5)):
    encoding = generator.encode(batch, seeds=seeds)
    found = search(generator, encoding, strategy, Lengths(2, 9), [Never([UNKNOWN]), NoRepeats(2)])
    return [[hypothesis.tokens for hypothesis in row] for row in found]


@every_generator
def test_stepping_equals_teacher_forcing(recipe):
    generator, _, batch = setup(recipe)
    close = partial(assert_close, **tolerance(recipe))
    # The second path copies the source, which takes in long matches and unknown words.
    width = batch.target.shape[1]
    copied = torch.nn.functional.pad(batch.source, (0, width))[:, :width]
    targets = torch.stack([batch.target, copied], 1)
    encoding = generator.encode(batch)
    state, stepped = generator.start(encoding, 2), []
    for tokens, wanted in zip(shifted(targets).unbind(2), targets.unbind(2), strict=True):
        state, distribution, attention = generator.step(encoding, state, tokens)
        close(distribution.probs.sum(2), torch.ones(5, 2).double())
        assert_close(attention.sum(2), torch.ones(5, 2).double())
        stepped.append(distribution.probs.gather(2, wanted[..., None])[..., 0].log())
    expected = torch.stack(stepped, 2).masked_fill(targets == PAD, 0)
    close(generator.score(encoding, targets).log_probs, expected)
    scores = generator.score(encoding, targets, soft=True)
    close(scores.log_probs, expected)
    plain = (targets > END) & (targets < generator.size)
    soft = scores.soft_words.gather(3, generator.known(targets)[..., None])[..., 0]
    close(soft[plain].log(), expected[plain])


@every_generator
def test_padding_and_neighbours_change_nothing(recipe):
    generator, examples, batch = setup(recipe, 8)

    def results(batch, seeds):
        encoding = generator.encode(batch, teacher=True, seeds=seeds)
        scores = generator.score(encoding, batch.target[:, None]).log_probs.sum((1, 2))
        beams = tokens_found(generator, batch, Beam(3, 0.5, seeds), seeds)
        samples = tokens_found(generator, batch, Sampling(seeds, 2), seeds)
        return list(zip(scores.tolist(), beams, samples, strict=True))

    assert len({len(item.source) for item in batch.items}) > 1
    for row, (score, *texts) in enumerate(results(batch, range(8))):
        assert results(batch_of(generator, [examples[row]]), [row]) == [
            (pytest.approx(score, rel=tolerance(recipe).get("rtol", 1e-6)), *texts)
        ]


@every_generator
def test_beam_of_one_is_greedy(recipe):
    generator, _, batch = setup(recipe)
    assert tokens_found(generator, batch, Beam(1)) == tokens_found(generator, batch, Greedy())


@every_generator
def test_wide_beam_is_exhaustive(recipe):
    examples = examples_for(recipe, 30)
    small = {} if recipe in ON_BACKBONES else {"model.vocabulary": 6}
    generator = untrained(recipe, examples, **small)
    batch = batch_of(generator, [examples[0]._replace(source="otter")])
    banned = [UNKNOWN]
    words = range(END + 1, generator.size + len(batch.items[0].extra_words))
    if recipe in ON_BACKBONES:  # their vocabulary is made small by bans
        words, banned = words[-3:], [UNKNOWN, *words[:-3]]
    texts = [[*text, END] for n in (1, 2, 3) for text in itertools.product(words, repeat=n)]
    targets = torch.tensor([[text + [PAD] * (4 - len(text)) for text in texts]])
    encoding = generator.encode(batch)
    means = generator.score(encoding, targets).log_probs[0].sum(1) / (targets[0] != PAD).sum(1)
    (found,) = search(generator, encoding, Beam(200), Lengths(1, 3), [Never(banned)])
    ranked = [texts[index] for index in means.argsort(descending=True)]
    assert [hypothesis.tokens for hypothesis in found[:10]] == ranked[:10]
    assert found[0].score == pytest.approx(means.max().item(), rel=1e-5)


@every_generator
def test_every_weight_gets_a_gradient(recipe):
    generator, _, batch = setup(recipe)
    scores = generator.score(generator.encode(batch, teacher=True), batch.target[:, None])
    assert set(scores.losses) == set(generator.extra_losses)
    (sum(terms.sum() for terms in scores.losses.values()) - scores.log_probs.sum()).backward()
    silent = [
        name for name, p in trained_weights(generator).items() if p.grad is None or not p.grad.any()
    ]
    assert silent == []


@every_trained
def test_a_short_run_at_the_default_size(recipe, tmp_path):
    """Large products take other paths than a toy's."""
    examples, stages = examples_for(recipe, 6), load_recipe(recipe).stages
    settings = {f"stages.{name}.share": 1 for name in stages} | {"search.max_tokens": 12}
    if recipe in ON_BACKBONES:
        settings["model.backbone"] = tiny_settings(recipe)["model.backbone"]
    data = corpus_for(recipe, tmp_path / "rows.jsonl", examples)
    options = {"steps": len(stages), "settings": settings, "quiet": True}
    model = prosefold.train(recipe, data=data, out=tmp_path / "run", **options)
    log = log_of(tmp_path / "run", "training")
    assert [record["stage"] for record in log if "skipped" not in record] == list(stages)
    assert len(texts_of(model, examples[:1])) == 1


def test_every_recipe_gives_the_same_text_in_a_new_process(tmp_path):
    jobs, expected = [], []
    for recipe in sorted({*RECIPES} - {*VARIANTS}):  # the others have the same networks
        examples = examples_for(recipe, 30)
        data = corpus_for(recipe, tmp_path / f"{recipe}.jsonl", examples)
        model = train_tiny(recipe, data, tmp_path / recipe, steps=3)
        jobs.append([str(tmp_path / recipe), [example.source for example in examples[:4]]])
        expected.append(texts_of(model, examples[:4]))
    program = (
        "import json, sys, prosefold; jobs = json.load(sys.stdin);"
        "print(json.dumps([list(map(str, prosefold.load(m).stream(t))) for m, t in jobs]))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program], input=json.dumps(jobs).encode()
    )
    assert json.loads(printed) == expected


@pytest.mark.parametrize("recipe", [*GENERATORS, "summarizer", "gan-article"])
def test_a_run_resumed_in_every_stage_equals_an_unbroken_one(recipe, tmp_path, monkeypatch):
    data = corpus_for(recipe, tmp_path / "rows.jsonl", examples_for(recipe, 20))
    stages = stages_of(recipe)
    options = {"settings": {f"stages.{name}.share": 1 for name in stages}, "steps": 5 * len(stages)}
    train_tiny(recipe, data, tmp_path / "unbroken", **options)

    step, stops = loop.Trainer._step, set()

    def step_then_stop(trainer, *arguments):
        figures = step(trainer, *arguments)
        if trainer.position.step == 3 and trainer.position.stage not in stops:
            stops.add(trainer.position.stage)
            raise KeyboardInterrupt
        return figures

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(loop.Trainer, "_step", step_then_stop)
    for _ in stages:
        with pytest.raises(KeyboardInterrupt):
            train_tiny(recipe, data, tmp_path / "resumed", **options)
    train_tiny(recipe, data, tmp_path / "resumed", **options)

    runs = tmp_path / "unbroken", tmp_path / "resumed"
    for part in [".", *(f"stages/{name}" for name in stages)]:
        assert same_weights(*(prosefold.load(run / part) for run in runs))
    first, second = ([r | {"seconds": 0} for r in log_of(run, "validation")] for run in runs)
    assert first == second


@every_generator
def test_a_tiny_corpus_is_memorised_and_stays_so_through_every_stage(recipe, tmp_path):
    examples = examples_for(recipe, 6)
    if recipe == "abs":  # it cannot copy, so it must know every name
        examples *= 2
    for split in ("train", "validation"):
        corpus_for(recipe, tmp_path / "corpus" / f"{split}.jsonl", examples)
    first, *later = stages_of(recipe)
    settings = {
        f"model.{name}": 0
        for name in ("dropout", "redraws", "reshuffles")
        if load_recipe(recipe).writes_essays
    }
    settings |= {
        "search.block_ngrams": 0,
        "search.temperature": 0,
        "search.steering": 0,
        "search.noise": 0,
        "search.repeat_penalty": 0,
    }
    settings["search.fit_lengths"] = recipe not in ON_BACKBONES  # the least would stretch a text
    steps, rate = (250, 0.01) if recipe in ON_BACKBONES else (120, 0.02)
    settings |= {f"stages.{first}.steps": steps, f"stages.{first}.learning_rate": rate}
    settings |= {f"stages.{name}.steps": 8 for name in later}
    train_tiny(recipe, tmp_path / "corpus", tmp_path / "run", settings)
    for name in (first, *later):
        model = prosefold.load(tmp_path / "run" / "stages" / name)
        assert texts_of(model, examples) == [example.target for example in examples]
