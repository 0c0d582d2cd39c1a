import bz2
import csv
import gzip
import io
import json
import lzma
import struct
import tempfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import news, write_corpus

from prosefold import UserError
from prosefold.corpus.columns import ARTICLE, ID, SUMMARY, SUMMARY_OUTPUT
from prosefold.corpus.example import Example
from prosefold.corpus.outputs import read_outputs, write_rows
from prosefold.corpus.splits import read_split, read_training_data

ROLES = ID, ARTICLE, SUMMARY
HEADER = ["id", "article", "highlights"]
ROWS = [
    ["007", '"Café" prices rose; José said so, twice.\nThe crème brûlée costs €5.', "Prices rose"],
    ["8", "It’s a naïve façade.", "One\nTwo"],
    ["x9", "", "Nothing"],
]
INT_300 = b"\x1a\x04\x0a\x02\xac\x02"  # a tf.Example's feature that is no text


def read(path, content=None, roles=ROLES):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [list(example[:3]) for example in read_split(path, "test", roles)]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def json_lines(rows):
    return "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_tables_as_people_save_them(tmp_path, encoding, separator):
    rows = [["Summary"], [], ["ID", " Article ", "HIGHLIGHTS"], ROWS[0], [], [""] * 3, *ROWS[1:]]
    assert read(tmp_path / "rows.CSV", table(rows, delimiter=separator).encode(encoding)) == ROWS


def test_a_chinese_table_in_gb18030(tmp_path):
    rows = [["1", "今天上午，市政府召开了新闻发布会，介绍了新地铁线路的建设情况。", "地铁建设顺利"]]
    assert read(tmp_path / "rows.csv", table([HEADER, *rows]).encode("gb18030")) == rows


@given(
    st.lists(st.tuples(*[st.text(',;"\t\n ab', max_size=6)] * 2), min_size=1), st.sampled_from(",;")
)
def test_any_cells_survive_a_csv(cells, separator):
    rows = [[str(number), *row] for number, row in enumerate(cells)]
    with tempfile.TemporaryDirectory() as folder:
        found = read(Path(folder, "rows.csv"), table([HEADER, *rows], delimiter=separator))
    assert [list(map(str.strip, row)) for row in found] == [
        list(map(str.strip, row)) for row in rows
    ]


@pytest.mark.parametrize("second", ["plain", 'ends with a quote"'])
@pytest.mark.parametrize("first", ['"Stop," he said.', '"Never closed'])
def test_unquoted_tsv_with_a_leading_quote(tmp_path, first, second):
    rows = [["1", first, "a"], ["2", second, "b"]]
    assert read(tmp_path / "rows.tsv", "\n".join(map("\t".join, [HEADER, *rows]))) == rows


def test_rows_without_ids_keep_their_places(tmp_path):
    found = read(tmp_path / "rows.csv", 'text\nOne, two; three\n\n"Four"\n\n', ROLES[:2])
    assert found == [[1, "One, two; three", ""], [2, "", ""], [3, "Four", ""]]


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("", bytes), (".gz", gzip.compress), (".xz", lzma.compress), (".bz2", bz2.compress)],
)
def test_json_lines(tmp_path, suffix, pack):
    assert read(tmp_path / f"rows.jsonl{suffix}", pack(json_lines(ROWS).encode())) == ROWS


def test_json_values_of_other_types(tmp_path):
    text = '[{"id": 5, "Text": null, "summary": ["a", "b"]}, '
    text += '{"id": 6, "text": "x\\ud83d", "summary": NaN}]'
    assert read(tmp_path / "rows.json", text) == [[5, "", "a\nb"], [6, "x?", ""]]


def test_parquet(tmp_path):
    columns = dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "test-00000-of-00001.parquet")
    assert read(tmp_path) == ROWS


def test_xlsx_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [["Our articles"], [], HEADER, ROWS[0], [], [8, *ROWS[1][1:]], ROWS[2]]:
        sheet.append(row)
    book.save(tmp_path / "rows.xlsx")
    assert read(tmp_path / "rows.xlsx") == ROWS


def test_a_folder_of_stories(tmp_path):
    (tmp_path / "a.story").write_text("One.\n\nTwo.\n\n@highlight\n\nFirst\n\n@highlight\n\nSecond")
    (tmp_path / "b.story").write_text("\n@highlight\n\nAlone")
    assert read(tmp_path) == [["a", "One.\n\nTwo.", "First\nSecond"], ["b", "", "Alone"]]


def test_parallel_files(tmp_path):
    (tmp_path / "test.source").write_text("One\u2028more.\n\nThree.\n", "utf-8")
    (tmp_path / "test.target").write_text("<t> a </t> <t> b </t>\nc\nd")
    assert read(tmp_path) == [[1, "One\u2028more.", "a\nb"], [2, "", "c"], [3, "Three.", "d"]]
    with pytest.raises(UserError, match=r"3 lines but .* has 1"):
        read(tmp_path / "test.target", "a\n")


def see_record(article, abstract, more=b""):
    def field(number, content):
        size = len(content)
        length = [size] if size < 128 else [size % 128 + 128, size // 128]
        return bytes([number * 8 + 2, *length]) + content

    entries = (
        field(1, field(1, name) + field(2, field(1, field(1, text.encode()))))
        for name, text in ((b"abstract", abstract), (b"article", article))
    )
    record = field(1, b"".join(entries) + (more and field(1, field(1, b"n") + field(2, more))))
    return struct.pack("<q", len(record)) + record


def test_sees_chunks(tmp_path):
    (tmp_path / "test_000.bin").write_bytes(
        see_record("-lrb- é -rrb-", "<s> a . </s> <s> b . </s>")
    )
    (tmp_path / "test_001.bin").write_bytes(see_record("x" * 300, "<s> c </s>", INT_300))
    assert read(tmp_path) == [[1, "( é )", "a .\nb ."], [2, "x" * 300, "c"]]


@given(st.integers(1, 50))
def test_a_cut_chunk_is_refused(missing):
    with tempfile.TemporaryDirectory() as folder, pytest.raises(UserError, match="record 2"):
        read(Path(folder, "x.bin"), (see_record("article", "abstract") * 2)[:-missing])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.jsonl", "\n", "is empty"),
        ("a.csv", "id,article,summary\n", "has no rows"),
        ("a.csv", "key;words;gist\n1;a;b\n", "its columns are: key, words, gist"),
        ("a.csv", "article,text,summary\na,b,c\n", "article and text could each be"),
        ("a.csv", "text,summary\na,b\nOh, no,c\n", "line 3: 3 cells"),
        ("a.csv", "text,summary\nbroken\nline,c\n", "line 2: 1 cells"),
        ("a.csv", 'text,summary\n"open,b\nc,d\n', "line 2"),
        ("a.jsonl", '{"text": "a", "summary": "b"}\n{"text": \n', "not valid JSON"),
        ("a.jsonl", '{"text": {"a": 1}, "summary": "b"}', "row 1: a dict"),
        ("a.jsonl.gz", "plain", "or decompressed"),
        ("a.parquet", "plain", "not a whole Parquet"),
        ("a.xlsx", "plain", "not a whole Excel"),
        ("a.csv", bytes(range(9)) * 50, "not readable text"),
        ("a.doc", "x", "no known format"),
    ],
)
def test_bad_files_are_refused_by_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path / name, content)


def test_columns_are_chosen_by_name(tmp_path):
    text = "source,title,text,summary\nAP,T,a,b\n"
    assert read(tmp_path / "a.csv", text) == [[1, "a", "b"]]
    assert read(tmp_path / "a.csv", text, (ID, ARTICLE, SUMMARY.named("Title"))) == [[1, "a", "T"]]


def test_training_never_reads_test_and_holds_out_whole_articles(tmp_path):
    (tmp_path / "test.csv").write_text("not even a table")
    with pytest.raises(UserError, match="no train data"):
        read_training_data([tmp_path], ROLES)
    write_corpus(tmp_path / "train.csv", [*news(20), *news(20), Example("blank", "", "x")])
    data = read_training_data([tmp_path], ROLES)
    assert (len(data.training), len(data.validation), data.skipped) == (36, 4, 1)
    assert not {e.source for e in data.training} & {e.source for e in data.validation}
    write_corpus(tmp_path / "val.jsonl", news(3, seed=1))
    assert len(read_training_data([tmp_path], ROLES).training) == 40
    write_corpus(tmp_path / "train.jsonl", news(3))
    with pytest.raises(UserError, match="holds both"):
        read_training_data([tmp_path], ROLES)


@pytest.mark.parametrize(
    ("ids", "message"),
    [("n0", "no output for the id n1"), ("n0 n1 n2", "the id n2"), ("n0 n0", "ids repeat")],
)
def test_outputs_that_do_not_line_up_are_refused(tmp_path, ids, message):
    write_rows(tmp_path / "o.jsonl", [{"id": name, "summary": "x"} for name in ids.split()])
    with pytest.raises(UserError, match=message):
        read_outputs(tmp_path / "o.jsonl", news(2), SUMMARY_OUTPUT)


def test_outputs_line_up_by_id_or_by_line(tmp_path):
    write_rows(tmp_path / "o.csv", [{"id": "n1", "summary": "b\nc"}, {"id": "n0", "summary": ""}])
    assert read_outputs(tmp_path / "o.csv", news(2), SUMMARY_OUTPUT) == ["", "b\nc"]
    (tmp_path / "o.txt").write_text("\nb\n\n")
    assert read_outputs(tmp_path / "o.txt", news(2), SUMMARY_OUTPUT) == ["", "b"]
    with pytest.raises(UserError, match="3 outputs for 4"):
        read_outputs(tmp_path / "o.txt", news(4), SUMMARY_OUTPUT)


def test_text_is_no_formula_in_a_spreadsheet(tmp_path):
    write_rows(tmp_path / "o.csv", [{"id": "@a", "summary": "=SUM(A1)"}])
    assert (tmp_path / "o.csv").read_text("utf-8-sig").split() == ["id,summary", "'@a,'=SUM(A1)"]


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "rows"),
    [("story", 4), ("source-target", 2), ("train_287.bin", 227), ("cnn-dailymail.csv", 20)],
)
def test_specimens(real_data, name, rows):
    found = read(real_data / "formats" / name)
    assert len(found) == rows
    assert all(summary and "<s>" not in summary for _, _, summary in found)
