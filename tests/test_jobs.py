"""Folders, several files together, and jobs that are stopped and carried on."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from chores import squares
from specimens import MAKERS, PARAGRAPHS, TITLE, pdf, plain
from toys import ARTICLE, news, write_corpus

from prosefold.cli.report import Report
from prosefold.support import workers
from prosefold.support.files import write_whole

FERRY = [
    "The ferry to the mainland will stop running on Sundays from November, its owner said.",
    "Passenger numbers have fallen by a third since the new bridge opened last spring.",
    "The crew of nine will keep their jobs until the end of next year.",
]


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for ending, make in MAKERS.items():
        write_whole(Path(f"inbox/article.{ending}"), make(TITLE, PARAGRAPHS))
    return Path("inbox")


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_seven_formats_give_one_summary(run, inbox, summarizer):
    assert run("summarize", inbox, "--out", "digest.csv").code == 0
    expected = str(summarizer.summarize(ARTICLE))
    assert table("digest.csv") == [
        {"id": str(path), "summary": expected} for path in sorted(inbox.iterdir())
    ]
    assert str(summarizer.summarize(inbox / "article.pdf")) == expected
    assert run("summarize", stdin=(inbox / "article.docx").read_bytes()).out == f"{expected}\n"


def test_a_bad_file_is_named_and_the_others_are_done(run, inbox):
    for name in ("more/cut.pdf", "photo.jpg", "~$article.docx", ".hidden/a.pdf"):
        write_whole(inbox / name, "%PDF-1.4")
    result = run("summarize", inbox, "--out", "digest.csv")
    *good, bad = table("digest.csv")
    assert len(good) == 7 and all(row["summary"] and not row["error"] for row in good)
    assert bad["summary"] == "" and "cut.pdf is damaged" in bad["error"]
    assert result.code == 1 and bad["error"] in result.err and "photo.jpg" in result.err


def test_json_gives_the_text_and_each_phrases_page(run, inbox):
    row = json.loads(run("summarize", inbox / "article.pdf", "--format", "json", "--words", 99).out)
    for phrase in row["phrases"]:
        if phrase["source"]:
            assert row["text"][slice(*phrase["source"])].lower() == phrase["text"].lower()
    pages = [phrase["page"] for phrase in row["phrases"] if phrase["source"]]
    assert pages == sorted(pages) and pages[0] == 1 < pages[-1]


def test_json_lines_from_a_pipe(run):
    result = run("summarize", "--data", "-", stdin=b'{"id": "a", "text": "It rained."}\n')
    assert json.loads(result.out) == {"id": "a", "summary": "It rained."}


def stop_after(count, monkeypatch):
    """Presses Ctrl-C once, when that many rows are done."""
    add, counts = Report.add, [count]

    def adding(report, outcome):
        add(report, outcome)
        if [report.done] == counts:
            counts.clear()
            raise KeyboardInterrupt

    monkeypatch.setattr(Report, "add", adding)


@pytest.mark.parametrize(
    "command",
    ["summarize --temperature 1", "write --model writer --temperature 1 --samples 2 --words 12"],
)
def test_a_stopped_job_carries_on(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(
        "text,topics\n" + "".join(f"{line.replace(',', '')},dog\n" for line in FERRY * 2)
    )
    command = [*command.split(), "--data", "rows.csv", "--out"]
    run(*command, "unbroken.csv")
    Path("out.csv").write_text("older")
    stop_after(3, monkeypatch)
    assert run(*command, "out.csv").code == 130 and Path("out.csv").read_text() == "older"
    (journal,) = tmp_path.glob(".out.csv.*")
    journal.write_bytes(journal.read_bytes() + b'["half a ro')
    assert "carrying on after 3 of" in run(*command, "out.csv").err
    assert Path("out.csv").read_bytes() == Path("unbroken.csv").read_bytes()
    assert not list(tmp_path.glob(".out*"))


def test_what_has_changed_is_done_again(run, inbox, monkeypatch):
    stop_after(5, monkeypatch)
    run("summarize", inbox, "--out", "out.csv")
    write_whole(inbox / "article.html", MAKERS["html"]("Ferry", FERRY))
    assert "carrying on after 2 of 7" in run("summarize", inbox, "--out", "out.csv").err
    assert "ferry" in table("out.csv")[2]["summary"]
    stop_after(5, monkeypatch)
    run("summarize", inbox, "--out", "out.csv")
    assert "carrying on" not in run("summarize", inbox, "--out", "out.csv", "--words", 20).err
    assert not list(Path().glob(".out*"))


def test_a_result_is_kept_if_its_file_cannot_be_replaced(run, inbox, monkeypatch):
    def in_use(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "replace", in_use)
    result = run("summarize", inbox / "article.txt", "--out", "out.csv")
    assert result.code == 1 and "the result is in out-2.csv" in result.err
    assert "tidal" in table("out-2.csv")[0]["summary"] and not list(Path().glob(".out*"))


def test_workers_keep_order_and_outlive_a_crash():
    batches = ([n, n + 1] for n in range(0, 30, 2))
    found = list(workers.streamed(squares, batches, 2, lambda number: f"{number} crashed"))
    assert found == ["7 crashed" if number == 7 else number**2 for number in range(30)]


ON_WORKERS = """
import sys
from prosefold.cli import main, outcomes
from prosefold.support import workers
outcomes._LARGE_JOB, outcomes._BATCH_INPUTS, workers.cores = 0, 4, lambda: 2
code = main(sys.argv[1:])
sys.exit(code or "torch" in sys.modules)
"""


@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_a_killed_job_ends_its_workers_and_carries_on(run, tmp_path):
    data, out = write_corpus(tmp_path / "rows.csv", news(400)), tmp_path / "out.jsonl"
    command = [sys.executable, "-c", ON_WORKERS, "summarize", "--data", data, "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as job:
        while job.poll() is None and not any(
            p.stat().st_size > 999 for p in tmp_path.glob(".out*")
        ):
            time.sleep(0.005)
        job.kill()
        job.communicate(timeout=30)  # the workers hold this pipe open while they live
    assert job.returncode == -signal.SIGKILL
    assert (
        "carrying on" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )
    assert out.read_text("utf-8") == run("summarize", "--data", data).out
    assert not list(tmp_path.glob(".out*"))


def test_together_repeats_nothing_and_names_each_file(run, inbox, summarizer):
    write_whole(ferry := Path("ferry.pdf"), pdf("Ferry", FERRY))
    write_whole(copy := Path("copy.txt"), plain(TITLE, PARAGRAPHS))
    paths = [inbox / "article.txt", copy, ferry]
    lines = run("summarize", *paths, "--together", "--sentences", 4).out.splitlines()
    sentences, origins = zip(*(line.removesuffix("]").split(" [") for line in lines), strict=True)
    assert len(set(sentences)) == 4 and "ferry.pdf, p. 1" in origins
    assert {"ferry.pdf, p. 1"} < set(origins) <= {str(paths[0]), "copy.txt", "ferry.pdf, p. 1"}
    texts = {"text 1": ARTICLE, "text 2": " ".join(FERRY)}
    phrases = summarizer.together(list(texts.values())).phrases
    assert {phrase.file for phrase in phrases} == set(texts)
    for phrase in phrases:
        assert texts[phrase.file][slice(*phrase.source)].lower() == phrase.text.lower()
