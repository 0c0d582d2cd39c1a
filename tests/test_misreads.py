"""Tables and folders that could be misread without a word."""

import datetime
import json
import os

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from toys import news, write_corpus

from prosefold import UserError
from prosefold.corpus.columns import ARTICLE, ID, SUMMARY, SUMMARY_OUTPUT, TOPICS
from prosefold.corpus.outputs import read_outputs
from prosefold.corpus.splits import read_split, read_training_data
from prosefold.support.files import stated_encoding, write_whole
from prosefold.text.vectors import read_vectors


def read(path, content=None, source=ARTICLE):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [example[:2] for example in read_split(path, "test", [ID, source])]


def test_a_data_row_never_outranks_the_header(tmp_path):
    text = ",text,type\n0,First body.,blog\n1,Second body.,article\n2,Third body.,blog\n"
    assert [text for _, text in read(tmp_path / "a.csv", text)] == [
        "First body.", "Second body.", "Third body.",
    ]  # fmt: skip


def test_a_second_choice_is_named_and_a_label_is_no_article(tmp_path, caplog):
    assert read(tmp_path / "a.csv", "uid,source,full_text\n1,Reuters,It is.") == [("1", "It is.")]
    assert "full_text is read as the article" in caplog.text and "uid is read as" in caplog.text
    with pytest.raises(UserError, match="its columns are: id, source, report"):
        read(tmp_path / "a.csv", "id,source,report\n1,The Times,The whole article is here.")


def test_references_are_not_scored_against_themselves(tmp_path):
    examples, path = news(1), tmp_path / "theirs.jsonl"
    path.write_text(json.dumps({"summary": examples[0].target, "generated": "zzz"}))
    assert read_outputs(path, examples, SUMMARY_OUTPUT) == ["zzz"]
    path.write_text(json.dumps({"summary": examples[0].target, "bart": "zzz"}))
    with pytest.raises(UserError, match="references themselves; its columns are: summary, bart"):
        read_outputs(path, examples, SUMMARY_OUTPUT)


@pytest.mark.parametrize(
    "columns",
    [
        {"id": [1, 2], "article": ["One.", "Two."]},
        {"id": {"0": 1, "1": 2}, "article": {"0": "One.", "1": "Two."}},
        {"article": ["One.", "Two."]},
    ],
)
def test_json_by_columns(tmp_path, columns):
    assert read(tmp_path / "a.json", json.dumps(columns)) == [(1, "One."), (2, "Two.")]
    assert read(tmp_path / "a.jsonl", '{"article": ["One.", "Two."]}') == [(1, "One.\nTwo.")]


def test_parquet_as_pandas_writes_it(tmp_path):
    columns = {
        "id": [None, float("nan"), 2.0],
        "article": pyarrow.array(["a", "b", "a"]).dictionary_encode(),
        "when": pyarrow.array([1, 2, 3], pyarrow.timestamp("ns")),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), path := tmp_path / "a.parquet")
    assert read(path) == [("", "a"), ("", "b"), (2, "a")]
    assert read(path, source=ARTICLE.named("when"))[0][1] == "1970-01-01 00:00:00.000000001"


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (7, "00000", "00007"),
        (123456, "000", "123456"),
        (1234, '"ID-"000\\-00', "ID-012-34"),
        (1.1, "0.00", "1.10"),
        (2.0, "General", "2"),
        (datetime.date(2024, 3, 1), "yyyy-mm-dd", "2024-03-01"),
    ],
)
def test_a_workbooks_ids_are_as_shown(tmp_path, value, number_format, shown):
    book = book_of(["id", "article"], [value, "a"])
    book.active["A2"].number_format = number_format
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [(shown, "a")]


def test_merged_and_stray_cells(tmp_path):
    book, path = book_of(["id", "topics"], [1, "dog"], [2], [3, "cat"], [4]), tmp_path / "a.xlsx"
    book.active.merge_cells("B2:B3")
    book.active["XFD30000"] = "x"
    book.save(path)
    assert read(path, source=TOPICS) == [("1", "dog"), ("2", "dog"), ("3", "cat"), ("4", "")]
    book.active["B20000"] = "x"
    book.save(path)
    with pytest.raises(UserError, match="the cell B20000"):
        read(path, source=TOPICS)


def test_a_second_sheet_is_named_unless_it_is_hidden(tmp_path):
    book, path = book_of(["id", "article"], [1, "January"]), tmp_path / "a.xlsx"
    for row in (["article"], ["February"]):
        (book["Feb"] if "Feb" in book else book.create_sheet("Feb")).append(row)
    book.save(path)
    with pytest.raises(UserError, match="sheets Sheet, Feb"):
        read(path)
    book["Feb"].sheet_state = "hidden"
    book.save(path)
    assert read(path) == [("1", "January")]


def test_a_guessed_encoding_is_named_and_can_be_stated(tmp_path, caplog):
    read(path := tmp_path / "a.csv", b"text\nPrice: \xa35.")
    assert "the encoding is a guess" in caplog.text and "--encoding" in caplog.text
    caplog.clear()
    with stated_encoding("cp1252"):
        assert read(path) == read(path, "text\nPrice: £5.") == [(1, "Price: £5.")]
    assert not caplog.text
    with stated_encoding("utf-8"):
        assert read(path, "text\nIt’s ".encode() + b"\xa35.") == [(1, "It’s \ufffd5.")]
    assert "some bytes are not utf-8" in caplog.text


def test_a_story_named_test_hides_no_others(tmp_path):
    for name in ("test", "10", "2"):
        (tmp_path / f"{name}.story").write_text("Text.\n@highlight\nT")
    assert [name for name, _ in read(tmp_path)] == ["2", "10", "test"]


def test_shards_go_by_number_and_what_is_not_read_is_named(tmp_path, caplog):
    for name in ("test_10", "test_2", "test_1", "test_extra", "train", "more/test"):
        write_whole(tmp_path / f"{name}.csv", f"text\n{name}")
    assert [text for _, text in read(tmp_path)] == ["test_1", "test_2", "test_10"]
    assert caplog.messages == [f"{tmp_path}: not read: more, test_extra.csv"]


def test_overlapping_corpora_keep_validation_out_of_training(tmp_path):
    paths = [write_corpus(tmp_path / f"{n}.csv", news(50)[n:]) for n in (0, 5)]
    data = read_training_data(paths, [ID, ARTICLE, SUMMARY])
    training, validation = ({e.source for e in side} for side in (data.training, data.validation))
    assert not training & validation and len(training | validation) == 50


@pytest.mark.skipif(os.name != "posix", reason="modes and links")
def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    write_whole(link, "new")
    assert link.is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("prefix", ["", "/c/en/"])
def test_vectors_named_as_phrases_or_concepts(tmp_path, prefix):
    (tmp_path / "a.vec").write_text(f"/c/de/dog 9\n{prefix}dog 1\n{prefix}ice_cream 2\n")
    found = read_vectors(tmp_path / "a.vec", ["dog", "ice cream", "cat"], 1)
    assert {index: vector.tolist() for index, vector in found.items()} == {0: [1], 1: [2]}


def test_a_tf_example_with_an_integer_feature(tmp_path):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    features = {
        b"label": field(3, b"\x08\x96\x01"),
        b"article": field(1, field(1, b"It rained.")),
        b"abstract": field(1, field(1, b"<s> Rain. </s>")),
    }
    record = field(1, b"".join(field(1, field(1, k) + field(2, v)) for k, v in features.items()))
    assert read(tmp_path / "a.bin", len(record).to_bytes(8, "little") + record) == [
        (1, "It rained.")
    ]
