"""What release 0.2.0 stored opens, and carries on. stored/make.py made the archive with it."""

import json
import tarfile
from pathlib import Path

import pytest
from toys import GRAPH, log_of

import prosefold
from prosefold.lab.comparison.ratings import open_ratings
from prosefold.lab.training import loop

ARCHIVE = Path(__file__).parent / "stored" / "0.2.0.tar.xz"
MODELS = ["summarizer", "abs", "deep-rl", "gan", "writer", "tegke", "mta", "cteg", "sctkg"]


@pytest.fixture
def made(tmp_path, monkeypatch):
    """Unpacks it into the working folder. Gives the `calls` that made it, and models' `texts`."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("made.json").read_bytes())


@pytest.fixture
def steps(monkeypatch):
    """The (recipe, stage, step) of each step taken."""
    taken, step = [], loop.Trainer._step

    def counted(trainer, *arguments):
        taken.append((trainer.recipe.name, trainer.position.stage, trainer.position.step))
        return step(trainer, *arguments)

    monkeypatch.setattr(loop.Trainer, "_step", counted)
    return taken


def test_models_give_the_texts_that_they_gave(made):
    for name in MODELS:
        texts = made["texts"][name]
        results = prosefold.load(f"models/{name}").stream(texts)
        assert list(map(str, results)) == list(texts.values()), name


def test_a_model_can_be_trained_further(made, steps):
    prosefold.train("rewriter", data="news", out="more", from_model="models/summarizer", steps=2)
    assert len(steps) == 2


def test_a_graph_opens(made, run):
    assert prosefold.Graph.load(Path("animals.graph")).to_bytes() == GRAPH.to_bytes()
    assert "otter -Owns-> boat" in run("graph", "show", "otter", "--graph", "animals.graph").out


@pytest.mark.parametrize("recipe", ["summarizer", "tegke"])
def test_the_same_command_ends_an_unfinished_run_as_it_would_have_ended(made, steps, recipe):
    prosefold.train(recipe, out=f"stopped/{recipe}", quiet=True, **made["calls"][recipe])
    assert steps[0][1:] == (1, 1)
    unbroken, resumed = (log_of(Path(kind, recipe), "training") for kind in ("models", "stopped"))
    assert [record["step"] for record in resumed] == [record["step"] for record in unbroken]
    assert resumed[-1]["loss"] == pytest.approx(unbroken[-1]["loss"], rel=0.05)


def test_a_comparison_and_its_ratings_carry_on(made, steps):
    def rated():
        with open_ratings(Path("table")) as ratings:
            return {(row["text"], row["readability"], row["current"]) for row in ratings.rows()}

    before, ratings = prosefold.Comparison.load(Path("table")), rated()
    assert {rating[1:] for rating in ratings} == {(2, True), (5, True)}
    call = made["calls"]["compare"] | {"out": "table", "quiet": True}
    after = prosefold.compare(["pgc", "summarizer"], **call)
    assert not steps and rated() == ratings
    for now, then in ((after["rewriter"], before["summarizer"]), (after["pgc"], before["pgc"])):
        assert [f.value for f in now.figures.values()] == [f.value for f in then.figures.values()]
        assert now.costs()[:3] == then.costs()[:3]

    prosefold.compare(["pgc", "summarizer"], **call, control=True)
    assert {step[:2] for step in steps} == {("rewriter+likelihood", 1)}
    with open_ratings(Path("table")) as ratings:
        ratings.add("first", ratings.show("first")["item"], {"readability": 3})
    assert {rating[1] for rating in rated()} == {2, 3, 5}
