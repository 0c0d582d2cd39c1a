"""Corpora on disk, and the limits."""

import gzip
import io
import json
import os
import tracemalloc
import zipfile

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import corpus_for, examples_for, news, same_weights, train_tiny, untrained, write_corpus

from prosefold.corpus import workbook
from prosefold.corpus.columns import ARTICLE, ID
from prosefold.corpus.splits import read_split
from prosefold.corpus.spool import Spool
from prosefold.lab.codecs.article_codec import ArticleCodec
from prosefold.lab.training import corpus, order, shards
from prosefold.support import files
from prosefold.support.limits import MOST_CHARACTERS, MOST_LINE_CHARACTERS


@given(st.lists(st.tuples(st.integers(), st.text(), st.lists(st.text(), max_size=2))))
def test_a_spool_is_a_list(rows):
    spool = Spool(rows[:1])
    assert list(spool) == rows[:1]
    spool.extend(rows[1:])
    assert (list(spool), spool[::-2], len(spool)) == (rows, rows[::-2], len(rows))


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_reading_four_times_the_rows_takes_no_more_memory(tmp_path, name):
    peaks = []
    for count in (1000, 4000):
        path = write_corpus(tmp_path / name, [(n, "Some words. " * 300, "x") for n in range(count)])
        read_split(path, "test", [ID, ARTICLE])
        tracemalloc.start()
        assert len(read_split(path, "test", [ID, ARTICLE])) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_accents_far_down_a_long_file_decide_its_encoding(tmp_path, encoding):
    last = "The café’s crème brûlée costs €5 and is naïve."
    (tmp_path / "a.csv").write_bytes(
        ("text\n" + f"{'The ferry was late again this morning. ' * 99}\n" * 1200 + last).encode(
            encoding
        )
    )
    assert read_split(tmp_path / "a.csv", "test", [ID, ARTICLE])[-1].source == last


@pytest.mark.parametrize(("recipe", "cores"), [("rewriter", 1), ("rewriter", 3), ("tegke", 3)])
def test_a_pass_over_shards_meets_each_example_once(recipe, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD", 16)
    monkeypatch.setattr(order, "SHARD", 16)
    examples = examples_for(recipe, 50)
    generator = untrained(recipe, examples)
    codec = generator.codec

    def plain(item):
        return repr([item.source, item.target, item.extra_words, sorted(item.details.items())])

    expected = sorted(plain(codec.encode(example)) for example in examples)
    for _ in range(2):
        items = shards.Shards(examples, codec, tmp_path, cores)
        data = order.TrainingSet(items, generator)
        batches = [data.batch(step, 4, [0]) for step in range(data.steps_per_epoch(4))]
        assert sorted(plain(item) for batch in batches for item in batch.items) == expected
        monkeypatch.setattr(shards, "_write", None)  # the second time, all comes from disk


def test_a_second_run_reads_the_cache_and_a_changed_file_does_not(pairs, tmp_path, monkeypatch):
    cache = tmp_path / ".cache" / "corpora"
    small = train_tiny("pgc", pairs, tmp_path / "small", steps=4)
    assert not cache.exists()
    monkeypatch.setattr(corpus, "_WORTH_KEEPING", 0)
    train_tiny("pgc", pairs, tmp_path / "first", steps=4)
    assert cache.stat().st_mode & 0o077 == 0
    with monkeypatch.context() as patch:
        patch.setattr(corpus, "read_training_data", None)
        patch.setattr(ArticleCodec, "fit", None)
        patch.setattr(shards, "_write", None)
        assert same_weights(train_tiny("pgc", pairs, tmp_path / "second", steps=4), small)
    (old,) = filter(os.path.isdir, cache.iterdir())
    os.utime(old, (0, 0))
    corpus_for("pgc", pairs, news(50, seed=1))
    changed = train_tiny("pgc", pairs, tmp_path / "third", steps=4)
    assert not np.array_equal(*(m.engine.generator.codec.ranker.weights for m in (changed, small)))
    assert not old.exists()
    (kept,) = filter(os.path.isdir, cache.iterdir())
    os.utime(kept, (0, 0))
    monkeypatch.setattr(corpus, "_WORTH_KEEPING", 1 << 20)
    train_tiny("lead-3", pairs, tmp_path / "small-again")
    assert not list(cache.iterdir())


def workbook_of_spaces():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2_000_000)
    return packed.getvalue()


def parquet_of_one_text():
    packed = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a" * 10_000] * 2000}), packed)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv.gz", lambda: gzip.compress(b"text\n" * 2_000_000), "grows over 200 times"),
        ("a.xlsx", workbook_of_spaces, "holds over"),
        ("a.parquet", parquet_of_one_text, "grows over 200 times"),
        ("a.csv", lambda: b"text\n" + b"a" * (MOST_LINE_CHARACTERS + 1), "line 2: over"),
        (
            "a.jsonl",
            lambda: json.dumps({"text": "a" * (MOST_CHARACTERS + 1)}).encode(),
            "row 1: a text is over",
        ),
        ("a.jsonl", lambda: b'{"text": ' + b"[" * 100_000, "too deep"),
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, run, monkeypatch, name, content, message):
    for module in (files, workbook):
        monkeypatch.setattr(module, "MOST_WHOLE_BYTES", 1_000_000)
    (tmp_path / name).write_bytes(content())
    done = run("summarize", "--data", tmp_path / name)
    assert done.code == 1 and message in done.err and done.out == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["write", *map(str, range(51))], "51 topics"),
        (["write", "a" * 201], "over 200 characters"),
        (["write", "dog", "--beam", 65], "beam must be from 1 to 64"),
        (["write", "dog", "--samples", 1001], "samples must be"),
        (["summarize", "--words", 1001], "words must be"),
        (["summarize"], "over 5,000,000 characters"),
    ],
)
def test_an_option_past_its_limit_is_refused_before_a_model_loads(
    run, monkeypatch, arguments, message
):
    monkeypatch.setattr("prosefold.api.load", None)
    done = run(*arguments, stdin=b"a " * (MOST_CHARACTERS // 2 + 1))
    assert done.code == 1 and message in done.err
