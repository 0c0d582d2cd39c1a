import gc
import json
import os
from types import SimpleNamespace

import pytest
import torch
from filelock import FileLock
from toys import log_of, news, same_weights, texts_of, train_tiny, write_corpus

import prosefold
from prosefold import UserError, api
from prosefold.corpus.example import Example
from prosefold.lab.training import cycles, loop
from prosefold.lab.training.budget import Budget, rate_factor
from prosefold.recipes import load_recipe


def last_steps(folder):
    return {record["stage"]: record["step"] for record in log_of(folder, "training")}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def after_each_step(monkeypatch, action):
    step = loop.Trainer._step

    def watched(trainer, *arguments):
        figures = step(trainer, *arguments)
        action(trainer)
        return figures

    monkeypatch.setattr(loop.Trainer, "_step", watched)


@pytest.mark.parametrize("name", ["pairs.csv", "pairs.jsonl"])
def test_fifty_rows_teach_it_to_copy_names_it_never_saw(name, tmp_path):
    data = write_corpus(tmp_path / name, news(50))
    settings = {"stages.likelihood.learning_rate": 0.02}
    model = train_tiny("rewriter", data, tmp_path / "run", settings, steps=150)
    unseen = news(10, seed=1)
    assert texts_of(model, unseen) == [example.target for example in unseen]


def test_it_trains_on_chinese(tmp_path):
    places = ["北京", "上海", "广州", "深圳", "成都", "武汉", "西安", "南京", "杭州", "天津"]
    rows = [Example(p, f"据报道，{p}今天下了大雨。交通很拥挤。", f"{p}下了大雨。") for p in places]
    settings = {"stages.likelihood.learning_rate": 0.02}
    model = train_tiny(
        "rewriter", write_corpus(tmp_path / "a.csv", rows), tmp_path / "run", settings, steps=100
    )
    assert str(model.summarize("据报道，鄱阳今天下了大雨。交通很拥挤。")) == "鄱阳下了大雨。"


def test_the_seed_decides_the_weights(pairs, tmp_path):
    a, b, c = (
        train_tiny("rewriter", pairs, tmp_path / name, {"precision": "auto"}, steps=10, seed=seed)
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert same_weights(a, b) and not same_weights(a, c)


def test_steps_and_epochs_spread_over_the_stages(pairs, tmp_path):
    shares = {"stages.likelihood.share": 3, "stages.reward.share": 1}
    train_tiny("rewriter", pairs, tmp_path / "steps", shares, steps=8)
    assert last_steps(tmp_path / "steps") == {"likelihood": 6, "reward": 2}
    train_tiny("rewriter", pairs, tmp_path / "epochs", shares, epochs=2)  # 6 steps each
    assert last_steps(tmp_path / "epochs") == {"likelihood": 9, "reward": 3}


@pytest.mark.parametrize("steps", [1, 2, 7, 100])
def test_the_stages_steps_add_up(steps):
    stages = list(load_recipe("gan").stages.values())
    assert sum(Budget(steps=steps).steps_for(stage, stages, 10) for stage in stages) == steps


def test_minutes_spread_over_the_stages_and_their_schedules(pairs, tmp_path, monkeypatch):
    """On a clock by which each step takes a second."""
    rates = []
    clock = SimpleNamespace(monotonic=lambda: float(len(rates)))
    monkeypatch.setattr(loop, "time", clock)
    monkeypatch.setattr(api, "time", clock)
    after_each_step(
        monkeypatch, lambda t: rates.append(t.optimizers["generator"].param_groups[0]["lr"])
    )
    settings = {"stages.likelihood.share": 2, "stages.reward.share": 1}
    train_tiny("rewriter", pairs, tmp_path / "run", settings, minutes=0.5)
    assert last_steps(tmp_path / "run") == {"likelihood": 20, "reward": 10}
    peak = load_recipe("rewriter").stages["likelihood"].learning_rate
    assert max(rates[:20]) == pytest.approx(peak)
    assert rates[19] < peak / 10 and rates[29] < max(rates[20:]) / 4


def test_the_rate_warms_up_holds_and_falls():
    stage = load_recipe("rewriter").stages["likelihood"].changed(warmup=9, decay=0.5)
    factors = [rate_factor(stage, step, step / 1000) for step in (0, 9, 500, 750)]
    assert factors == pytest.approx([0.1, 1, 1, 0.5])


def test_the_better_model_survives_a_harmful_stage(pairs, tmp_path):
    settings = {
        "stages.likelihood.learning_rate": 0.02,
        "stages.reward": {"learning_rate": 0.5, "beta": 1, "rewards": {"rouge1": -1, "rouge2": -1}},
    }
    model = train_tiny("rewriter", pairs, tmp_path / "run", settings, steps=60)
    checks = log_of(tmp_path / "run", "validation")
    assert [checks[0]["stage"], checks[-1]["stage"]] == ["start", "reward"]
    assert {"rouge1", "words", "repeats", "distinct"} <= set(checks[-1])
    assert checks[-1]["score"] < 50 < log_of(tmp_path / "run", "final")[0]["score"]
    assert not same_weights(model, prosefold.load(tmp_path / "run" / "stages" / "reward"))


def test_the_discriminator_learns_and_its_held_out_accuracy_is_logged(pairs, tmp_path):
    steps = {"likelihood": 2, "coverage": 1, "discriminator": 40, "adversarial": 2}
    settings = {
        f"stages.{name}": {"steps": n, "epochs": 0, "batch": 8} for name, n in steps.items()
    }
    train_tiny("gan", pairs, tmp_path / "run", settings | {"critic.learning_rate": 0.01})
    checks = {record["stage"]: record for record in log_of(tmp_path / "run", "validation")}
    assert checks["discriminator"]["discriminator_accuracy"] >= 90
    stages = {name: prosefold.load(tmp_path / "run" / "stages" / name) for name in steps}
    assert not stages["likelihood"].engine.generator.coverage_weight.any()
    assert stages["coverage"].engine.generator.coverage_weight.any()
    assert same_weights(stages["coverage"], stages["discriminator"])
    assert not same_weights(stages["discriminator"], stages["adversarial"])


def poison(monkeypatch, bad_calls):
    loss, calls = cycles.likelihood_loss, iter(range(1000))

    def poisoned(*arguments):
        found = loss(*arguments)
        return torch.nan * found if next(calls) in bad_calls else found

    monkeypatch.setattr(cycles, "likelihood_loss", poisoned)


def test_a_nan_gradient_never_reaches_the_weights(pairs, tmp_path, monkeypatch):
    poison(monkeypatch, [2])
    train_tiny("pgc", pairs, tmp_path / "run", steps=8)
    last = prosefold.load(tmp_path / "run" / "stages" / "coverage").engine.generator
    assert all(parameter.isfinite().all() for parameter in last.parameters())
    assert log_of(tmp_path / "run", "training")[0]["skipped"] == 1


def test_a_run_of_nothing_but_nan_stops(pairs, tmp_path, monkeypatch):
    poison(monkeypatch, range(1000))
    with pytest.raises(UserError, match="no longer finite"):
        train_tiny("pgc", pairs, tmp_path / "run", steps=100)


def test_no_tensors_pile_up_between_steps_20_and_200(pairs, tmp_path, monkeypatch):
    counts = []

    def count(trainer):
        if trainer.position.step in (20, 200):
            gc.collect()
            counts.append(sum(issubclass(type(item), torch.Tensor) for item in gc.get_objects()))

    after_each_step(monkeypatch, count)
    train_tiny("rewriter", pairs, tmp_path / "run", {"stages.reward.share": 0}, steps=201)
    assert counts[0] == counts[1]


def test_a_failure_during_a_save_leaves_the_last_checkpoint_whole(pairs, tmp_path, monkeypatch):
    unbroken = train_tiny("pgc", pairs, tmp_path / "unbroken", steps=8)

    def full_disk(descriptor):
        os.ftruncate(descriptor, 100)
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(loop, "SAVE_SECONDS", 0)
        after_each_step(
            patch, lambda t: t.position.step == 3 and patch.setattr(os, "fsync", full_disk)
        )
        with pytest.raises(OSError, match="No space"):
            train_tiny("pgc", pairs, tmp_path / "run", steps=8)
    with pytest.raises(UserError, match="not finished"):
        prosefold.load(tmp_path / "run")
    steps = []
    after_each_step(monkeypatch, lambda trainer: steps.append(trainer.position.step))
    assert same_weights(train_tiny("pgc", pairs, tmp_path / "run", steps=8), unbroken)
    assert steps[0] == 3


def test_a_folder_with_another_run_is_left_alone(pairs, tmp_path):
    out = tmp_path / "run"
    first = train_tiny("pgc", pairs, out, steps=2)
    before = contents(out)
    other = write_corpus(tmp_path / "other.csv", news(50, seed=1))
    for data, changes, cause in [
        (pairs, {"seed": 1}, "seed"),
        (pairs, {"settings": {"model.hidden": 8}}, "model.hidden"),
        (other, {}, "data.fingerprint"),
    ]:
        with pytest.raises(UserError, match=f"another run .*{cause}"):
            train_tiny("pgc", data, out, steps=2, **changes)
    assert same_weights(train_tiny("pgc", pairs, out, steps=2), first)
    assert contents(out) == before
    with pytest.raises(UserError, match="already holds something else"):
        train_tiny("pgc", pairs, tmp_path, steps=2)


def test_two_runs_cannot_share_a_folder(pairs, tmp_path):
    with FileLock(tmp_path / "run" / ".lock"), pytest.raises(UserError, match="in use"):
        train_tiny("pgc", pairs, tmp_path / "run", steps=2)


def test_fine_tuning_starts_from_the_given_model(rewriter, pairs, tmp_path):
    options = {"data": pairs, "from_model": "rewriter", "steps": 20, "quiet": True}
    model = prosefold.train("rewriter", out=tmp_path / "run", **options)
    checks = log_of(tmp_path / "run", "validation")
    assert 10 < checks[0]["score"] < checks[-1]["score"]
    assert (
        model.engine.generator.codec.vocabulary.keys
        == rewriter.engine.generator.codec.vocabulary.keys
    )
    with pytest.raises(UserError, match="use the recipe rewriter"):
        prosefold.train("pgc", out=tmp_path / "other", **options)
    with pytest.raises(UserError, match="keeps its own model settings"):
        prosefold.train("rewriter", out=tmp_path / "other", settings={"model.hidden": 8}, **options)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.hiden": 8}, "hiden: no such field"),
        ({"search.beam": 0}, "search.beam"),
        ({"stages.likelihood.losses.salience": 1}, "no loss salience"),
        ({"stages.likelihood.frozen": ["nothing"]}, "no weights nothing"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_no_folder(pairs, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        train_tiny("pgc", pairs, tmp_path / "run", settings)
    assert not (tmp_path / "run").exists()


def test_damaged_and_newer_models_are_refused(rewriter, tmp_path):
    rewriter.save(tmp_path / "model")
    weights, config = tmp_path / "model" / "weights.safetensors", tmp_path / "model" / "config.json"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(UserError, match="damaged"):
        prosefold.load(tmp_path / "model")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(UserError, match="newer prosefold"):
        prosefold.load(tmp_path / "model")
