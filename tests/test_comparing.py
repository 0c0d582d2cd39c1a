import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from toys import corpus_for, news, same_weights, stories, tiny_settings, write_corpus

import prosefold
from prosefold import UserError
from prosefold.corpus.example import Example
from prosefold.lab.comparison import entries
from prosefold.lab.comparison.result import Comparison
from prosefold.lab.training import cache, loop
from prosefold.metrics.intervals import paired_bootstrap
from prosefold.metrics.nearest import Nearest


def corpus(folder, recipe, make):
    for seed, (split, count) in enumerate({"train": 32, "validation": 6, "test": 20}.items()):
        corpus_for(recipe, folder / f"{split}.csv", make(count, seed))
    return folder


def compare(recipes, tmp_path, out="out", **options):
    settings = {f"{r}:{field}": value for r in recipes for field, value in tiny_settings(r).items()}
    if "gan" in recipes:
        settings["gan:stages.discriminator.steps"] = 2
    options = {"epochs": 2, "later_epochs": 0.5, "settings": settings, "quiet": True} | options
    return prosefold.compare(recipes, data=tmp_path / "data", out=tmp_path / out, **options)


@pytest.fixture
def steps(monkeypatch):
    """The (recipe, stage) of each step taken. It stops a run at the step numbers in `stops`."""
    taken, step = type("Steps", (list,), {"stops": ()})(), loop.Trainer._step

    def counted(trainer, *arguments):
        taken.append((trainer.recipe.name, trainer.position.stage))
        if len(taken) in taken.stops:
            raise KeyboardInterrupt
        return step(trainer, *arguments)

    monkeypatch.setattr(loop.Trainer, "_step", counted)
    return taken


def test_shared_stages_train_once_and_end_as_if_trained_alone(tmp_path, steps):
    corpus(tmp_path / "data", "gan", news)
    result = compare(["pgc", "gan"], tmp_path, control=True)
    assert sorted(set(steps)) == [
        ("gan", 2),
        ("gan", 3),
        ("gan+likelihood", 2),
        ("pgc", 0),
        ("pgc", 1),
    ]
    seen = {row.name: row.examples_seen for row in result.rows}
    assert seen == {
        "lead-3": None, "pgc after likelihood": 64, "pgc": 80, "gan after likelihood": 64,
        "gan after coverage": 80, "gan": 96, "gan+likelihood": 96,
    }  # fmt: skip
    compare(["gan"], tmp_path, "alone")
    ends = (tmp_path / out / "runs/gan/seed-0/stages/adversarial" for out in ("out", "alone"))
    assert same_weights(*map(prosefold.load, ends))
    scores = prosefold.evaluate(
        tmp_path / "out/runs/gan/seed-0/stages/coverage", data=tmp_path / "data"
    )
    assert result["pgc"].figures["rouge1"].value == pytest.approx(scores.rouge1)
    assert result["lead-3"].figures["rougeL"].value == pytest.approx(
        scores.baselines["lead-3"]["rougeL"]
    )


def test_several_jobs_make_the_table_that_one_makes(tmp_path):
    corpus(tmp_path / "data", "tav", stories)
    options = {"seeds": 2, "pretrain_once": True, "control": True, "epochs": 1}
    one, two = (compare(["tegke"], tmp_path, f"by-{n}", jobs=n, **options) for n in (1, 2))
    assert (one.differences, one.samples, one.curves) == (two.differences, two.samples, two.curves)
    assert "shared the machine" in str(two) and "shared the machine" not in str(one)


def test_an_interrupted_comparison_resumes_and_a_finished_one_trains_nothing(tmp_path, steps):
    corpus(tmp_path / "data", "tav", stories)
    recipes = ["tav", "writer"]
    unbroken = compare(recipes, tmp_path, "unbroken", seeds=2)
    assert unbroken["tav"].examples_seen == unbroken["writer after reconstruction"].examples_seen
    assert unbroken["writer"].figures["bleu"].spread > 0
    total, steps.stops = len(steps), (len(steps) + 12,)
    with pytest.raises(KeyboardInterrupt):
        compare(recipes, tmp_path, seeds=2)
    resumed = compare(recipes, tmp_path, seeds=2)
    assert len(steps) == 2 * total + 4  # the finished run is kept; the broken one had no checkpoint
    assert [row.figures for row in resumed.rows] == [row.figures for row in unbroken.rows]
    assert compare(recipes, tmp_path, seeds=2) == resumed == Comparison.load(tmp_path / "out")
    assert len(steps) == 2 * total + 4
    with pytest.raises(UserError, match=r"another run .*steps"):
        compare(recipes, tmp_path, epochs=3)


def test_outputs_and_models_join_as_rows_and_names_stay_text(tmp_path, run):
    data, name = corpus(tmp_path / "data", "gan", news), "<b>|100%_"
    (tmp_path / "theirs.txt").write_text("".join(f"<script>{row.target}\n" for row in news(20, 2)))
    options = (
        "--data",
        data,
        "--out",
        tmp_path / "out",
        "--outputs",
        f"{name}={tmp_path}/theirs.txt",
    )
    printed = run("compare", "--model", "rewriter", *options).out
    assert name in printed and "2.15M" in printed
    files = {path.name: path.read_text("utf-8-sig") for path in (tmp_path / "out").glob("*.*")}
    assert "<script>" not in files["report.html"] and "&lt;script&gt;" in files["report.html"]
    assert r"\<b\>\|100%\_" in files["table.md"] and r"$<$b$>$$|$100\%\_" in files["table.tex"]
    last = list(csv.DictReader(files["table.csv"].splitlines()))[-1]
    assert float(last["rouge1"]) == pytest.approx(800 / 9) and float(last["p"]) < 0.01
    (tmp_path / "theirs.txt").write_text("one line\n")
    assert "1 outputs for 20" in run("compare", *options).err


def scored(tmp_path, rows, outputs=(), recipe="pgc", **options):
    """A file's rows and some tools' `outputs`, with nothing trained."""
    files = {name: tmp_path / f"{name}.jsonl" for name in outputs}
    for name, path in files.items():
        path.write_text("".join(json.dumps({"output": text}) + "\n" for text in outputs[name]))
    data = corpus_for(recipe, tmp_path / "rows.csv", rows)
    return prosefold.compare(
        [], data=data, out=tmp_path / "out", outputs=files, quiet=True, **options
    )


@pytest.mark.parametrize("rows", [news(1), news(19), news(1) * 30, news(20)])
def test_intervals_and_p_need_twenty_different_inputs(tmp_path, rows):
    rows = [row._replace(id=number) for number, row in enumerate(rows)]
    table = scored(tmp_path, rows, {"best": [row.target for row in rows]})
    assert table.examples == len(rows) and table["best"].figures["rouge1"].value == 100
    enough, files = len(rows) == 20, ("table.md", "table.tex", "report.html")
    for text in (str(table), *((tmp_path / "out" / name).read_text("utf-8") for name in files)):
        assert ("0.003" in text) == bool(re.search(r"(±|pm\$)\d", text)) == enough
        assert ("need 20 different test inputs" in text) != enough
    first, *_ = csv.DictReader((tmp_path / "out/differences.csv").read_text("utf-8-sig").split())
    assert float(first["value"]) > 0 and bool(first["p"]) == bool(first["low"]) == enough
    assert Comparison.load(tmp_path / "out") == table


def test_with_nothing_to_train_no_essay_is_its_own_baseline(tmp_path):
    topics = ["otter\nboat", "boat\notter", "otter\ndrum", "lynx\ndrum\nmap"]
    rows = [Example(n, each, f"Essay number {n}.") for n, each in enumerate(topics)]
    table = scored(tmp_path, rows, recipe="tav")
    nearest = {int(sample.id): sample.outputs["nearest essay"][-2] for sample in table.samples}
    assert nearest == {0: "2", 1: "2", 2: "0", 3: "2"}
    assert "novelty" not in table.rows[0].figures and "no training essays" in str(table)


def test_a_folder_keeps_the_test_rows_that_it_began_with(tmp_path):
    write_corpus(tmp_path / "data" / "rows.csv", news(50))
    assert compare([], tmp_path, "whole").examples == 50
    with pytest.raises(UserError, match="on other rows of it"):
        compare(["pgc"], tmp_path, "whole")
    trained = compare(["pgc"], tmp_path)
    assert trained.examples == compare([], tmp_path).examples == 5
    assert "pgc took too few steps to learn much (10 in likelihood, 3 in coverage)" in str(trained)


def test_blank_and_unvarying_outputs_are_named(tmp_path):
    outputs = {"mute": ["", " ", "A boat."], "stuck": ["A."] * 3, "sound": ["A.", "A.", "B."]}
    assert scored(tmp_path, news(3), outputs).notes[1:] == (
        "mute wrote nothing for 2 of 3 inputs.",
        "stuck wrote the same text for every input.",
    )


def test_outputs_are_decoded_again_once_the_code_changes(tmp_path, monkeypatch, rewriter):
    source, loads = tmp_path / "package" / "lab" / "search" / "loop.py", []
    source.parent.mkdir(parents=True)
    monkeypatch.setattr(cache, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(entries, "code_fingerprint", cache.code_fingerprint.__wrapped__)
    monkeypatch.setattr(prosefold.api, "load", lambda *_, **__: loads.append(code) or rewriter)
    for code in ("first", "first", "second"):
        source.write_text(code)
        table = scored(tmp_path, news(2), models=["rewriter"])
    assert loads == ["first", "second"] and "No row was held out" in str(table)


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("first", ["a.csv", "data", "untested"])
def test_another_corpus_is_refused_and_changes_nothing(tmp_path, first, recorded):
    def compared(name):
        return prosefold.compare("lead-3", data=tmp_path / name, out=tmp_path / "out", quiet=True)

    corpus(tmp_path / "data", "pgc", news)
    for seed, name in enumerate(["a.csv", "b.csv", "other/test.csv", "untested/train.csv"], 7):
        write_corpus(tmp_path / name, news(40, seed))
    table = compared(first)
    if not recorded:  # as an earlier release left it
        (tmp_path / "out" / "corpus.json").unlink()
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    for name in ("b.csv", "other"):
        with pytest.raises(UserError, match="a comparison on other data"):
            compared(name)
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")} == before
    assert compared(first) == table


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        (["pgc", "tav"], "compare one kind"),
        (["pgc", "pgc"], "two systems"),
        (["pcg"], "no model at pcg"),
    ],
)
def test_mistakes_are_refused_before_any_training(tmp_path, systems, message):
    with pytest.raises(UserError, match=message):
        prosefold.compare(
            systems, data=corpus(tmp_path / "data", "pgc", news), out=tmp_path / "out"
        )
    assert not (tmp_path / "out").exists()


def test_the_paired_bootstrap_matches_the_normal_approximation():
    chance = np.random.default_rng(0)
    first, noise = 30 * chance.normal(size=400), chance.normal(size=400)
    gap = (noise - noise.mean()) / noise.std() + 1.645 / 20  # z = 1.645, so p = 0.1
    same, shifted, _ = paired_bootstrap([first, first, first + gap])
    assert (same.value, same.p) == (0, 1)
    assert shifted.p == pytest.approx(0.1, abs=0.04)
    assert shifted.interval == pytest.approx((-0.315 / 20, 3.605 / 20), abs=0.015)


def test_the_nearest_topics_are_those_that_share_the_rarest():
    sets = [{"day", "cat"}, {"day", "sun"}, {"otter", "cat"}, {"day", "otter", "new"}, {"day"}]
    assert Nearest(sets)({"day", "otter", "unseen"}, 2) == [3, 2]


def test_the_tutorial_runs(tmp_path, monkeypatch, run):
    text = (Path(__file__).parent.parent / "docs" / "tutorial.md").read_text("utf-8")
    commands = re.findall(r"^prosefold (?!serve)(.*)", text, re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "pairs.csv", news(60), ("id", "text", "summary"))
    write_corpus(tmp_path / "stories.csv", stories(60), ("id", "topics", "essay"))
    (tmp_path / "article.txt").write_text(news(1)[0].source)
    assert len(commands) > 3
    for command in commands:
        done = run(*shlex.split(command, comments=True))
        assert done.code == 0 and done.out.strip(), done.err
    assert "<img" in (tmp_path / "table" / "report.html").read_text("utf-8")
    assert len(Comparison.load(tmp_path / "table").rows) == 5
