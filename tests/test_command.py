import json
import subprocess
import sys

import pytest
from toys import ARTICLE, ARTICLE_PATH, RECIPES, news, write_corpus

from prosefold.corpus.example import Example


def test_a_path_standard_input_and_python_agree(run, summarizer):
    expected = f"{summarizer.summarize(ARTICLE)}\n"
    assert run("summarize", ARTICLE_PATH).out == expected
    assert run("summarize", stdin=ARTICLE.replace("\n", "\r\n").encode("utf-16")).out == expected
    assert run("summarize", ARTICLE_PATH, ARTICLE_PATH).out.count(expected) == 2


def test_json_gives_each_phrases_source(run):
    row = json.loads(run("summarize", ARTICLE_PATH, "--format", "json", "--words", 30).out)
    phrase = max(row["phrases"], key=lambda phrase: len(phrase["text"]))
    assert ARTICLE[slice(*phrase["source"])][1:] == phrase["text"][1:]
    assert row["summary"][slice(*phrase["span"])] == phrase["text"]


def test_every_row_gets_an_output_with_its_id(run, tmp_path):
    rows = [Example("007", ARTICLE), Example("b", ""), Example("007", "Hi.")]
    data, out = write_corpus(tmp_path / "rows.csv", rows), tmp_path / "out.jsonl"
    result = run("summarize", "--data", data, "--out", out)
    written = [json.loads(line) for line in out.read_text("utf-8").splitlines()]
    assert written[0]["id"] == "007" and "tidal" in written[0]["summary"]
    assert written[1:] == [{"id": "b", "summary": ""}, {"id": "007", "summary": "Hi."}]
    assert (result.code, result.out) == (0, "") and "1 of 3" in result.err


def test_train_then_summarize_then_evaluate(run, tmp_path):
    data = write_corpus(tmp_path / "rows.csv", [*news(30), Example("blank", "", "x")])
    model, out = tmp_path / "model", tmp_path / "out.csv"
    trained = run(
        "train",
        "rewriter",
        "--data",
        data,
        "--out",
        model,
        "--steps",
        6,
        "--set",
        "model.hidden=8",
    )
    assert (trained.code, trained.out) == (0, "")
    for shown in (
        "skipped 1",
        "step 1,",
        "left",
        "loss",
        "validation at start",
        "validation at reward",
    ):
        assert shown in trained.err
    run("summarize", "--data", data, "--model", model, "--out", out)
    direct = json.loads(run("evaluate", "--data", data, "--model", model, "--json").out)
    assert direct == json.loads(run("evaluate", "--data", data, "--outputs", out, "--json").out)
    table = run("evaluate", "--data", data, "--outputs", out).out
    assert all(
        shown in table for shown in ("lead-3", "copy_rate", "new_2grams", f"{direct['rougeL']:.2f}")
    )


def test_a_printed_recipe_trains_as_a_file(run, pairs, tmp_path):
    assert [line.split()[0] for line in run("recipes").out.splitlines()] == RECIPES
    (tmp_path / "mine.toml").write_text(run("recipes", "gan").out)
    assert (
        run(
            "train", tmp_path / "mine.toml", "--data", pairs, "--out", tmp_path / "m", "--steps", 1
        ).code
        == 0
    )


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("summarize missing.txt", "missing.txt"),
        ("summarize empty.txt", "empty.txt is empty"),
        ("summarize", "standard input is empty"),
        ("summarize pairs.csv", "--data pairs.csv"),
        ("summarize kept.txt --model runs/typo", "runs/typo"),
        ("summarize kept.txt --device abacus", "abacus"),
        ("summarize kept.txt --words many", "--words"),
        ("summarize kept.txt --words 0 --out kept.jsonl", "words"),
        ("summarize kept.txt --out out.xlsx", ".jsonl"),
        ("summarize --data pairs.csv --out pairs.csv", "replace the input"),
        (
            "summarize --data pairs.csv --source-column body --out kept.jsonl",
            "id, article, highlights",
        ),
        ("train pcg --data pairs.csv --out run", "pgc"),
        ("train pgc --data pairs.csv --out run --target-column gist", "id, article, highlights"),
        ("train pgc --data pairs.csv --out run --minutes 0", "minutes"),
        ("train pgc --data pairs.csv --out run --from nowhere", "nowhere"),
        ("train pgc --data pairs.csv --out kept.txt", "kept.txt"),
        ("evaluate --data pairs.csv --outputs kept.txt", "1 outputs for 50"),
        ("evaluate --data pairs.csv", "--model"),
        ("write", "give either topics"),
        ("write dog --model rewriter", "prosefold summarize"),
        ("summarize kept.txt --model writer", "prosefold write"),
        ("write dog --samples 0", "samples"),
        ("write --data pairs.csv", "id, article, highlights"),
        ("train pgc --data pairs.csv --out run --graph kept.txt", "reads no graph"),
        ("train tegke --data pairs.csv --out run --graph nowhere", "nowhere"),
        ("graph build empty.txt --out new", "empty.txt is empty"),
        ("graph build pairs.csv --out kept.txt", "kept.txt already holds"),
        ("graph show dog --graph nowhere", "nowhere"),
        ("graph show zxqvian", "none of these topics"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, pairs, monkeypatch, arguments, named):
    monkeypatch.chdir(folder := pairs.parent)
    for name, text in {"empty.txt": " \n", "kept.txt": "Keep me.", "kept.jsonl": "{}"}.items():
        (folder / name).write_text(text)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(*arguments.split())
    assert result.code != 0 and result.out == ""
    assert len(result.err.splitlines()) == 1 and named in result.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "prosefold", "train", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--minutes" in result.stdout
    assert "prosefold.cli" in result.stderr and "torch" not in result.stderr
