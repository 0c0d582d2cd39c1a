"""The parsers that we wrote: any input gives rows or a clear refusal, and sound input its rows."""

import json
import struct
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prosefold import UserError
from prosefold.corpus import json_records
from prosefold.corpus.layouts import ESSAYS, SUMMARIES
from prosefold.corpus.splits import read_split
from prosefold.corpus.topics import parse_topics
from prosefold.graph.reading import open_graph
from prosefold.recipes import load_recipe
from prosefold.text.vectors import read_vectors


def field(content):
    return b"\n" + bytes([len(content)]) + content


RECORD = field(
    b"".join(
        field(field(k) + field(field(field(b"<s> a b </s>")))) for k in (b"article", b"abstract")
    )
)
DUMP = b'/a/[x]\t/r/IsA\t/c/en/dog/n\t/c/en/pet\t{"weight": 2.0}\n'


def pairs(path):
    return read_split(path, "test", SUMMARIES.roles(None, None, None))


def essays(path):
    return read_split(path, "test", ESSAYS.for_training(None, None))


SAMPLES = {
    "a.csv": (pairs, b'Title\nid;text;summary\n007;"One ""two""\nthree";x\n\n8;b;c\n'),
    "a.tsv": (essays, b"topics\tessay\n\"dog, cat\tOne.\n['a']\tTwo.\n"),
    "a.jsonl": (pairs, b'{"id": 1, "text": ["a", "b"], "summary": "c"}\n[{"text": "d"}]\n'),
    "a.story": (pairs, b"One.\n\n@highlight\n\nTwo\n"),
    "a.bin": (pairs, struct.pack("<q", len(RECORD)) + RECORD),
    "a.txt": (essays, b"one two </d> dog cat\nthree </d> sun\n"),
    "edges.tsv": (open_graph, b"dog\tIsA\tpet\t1.5\ncat\tIsA\tpet\t2\n"),
    "dump.csv": (open_graph, DUMP * 2),
    "a.vec": (lambda path: read_vectors(path, ["dog"], 2), b"2 2\ndog 0.5 1\ncat 1 2\n"),
    "a.toml": (
        load_recipe,
        b'extends = "pgc"\n[model]\nhidden = 8\n[stages.coverage]\nshare = 0\n',
    ),
}
insertions = st.binary(max_size=3) | st.sampled_from(
    [*(bytes([c]) for c in b'\0\n\r\t",;[]{}/\\'), b"null", b"1e999"]
)
edits = st.lists(
    st.tuples(st.integers(0, 99), st.integers(0, 6), insertions), min_size=1, max_size=3
)


def read(reader, name, content):
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        return reader(Path(folder, name))


@pytest.mark.parametrize("name", SAMPLES)
@given(edits)
def test_a_damaged_file_never_crashes_its_reader(name, edits):
    reader, content = SAMPLES[name]
    assert read(reader, name, content)
    for place, cut, inserted in edits:
        start = place * len(content) // 100
        content = content[:start] + inserted + content[start + cut :]
    with suppress(UserError):
        assert read(reader, name, content)


texts = (
    st.text(st.characters(exclude_categories=["Cs"]), min_size=1).filter(str.strip).map(str.strip)
)


@given(
    st.lists(texts, min_size=1, max_size=4),
    st.integers(1, 9),
    st.sampled_from([None, 2]),
    st.booleans(),
)
def test_json_gives_its_rows_wherever_a_chunk_ends(articles, chunk, indent, as_list):
    records = [
        {"id": n, "text": text, "summary": "s", "x": [-1.5e-9, True, None]}
        for n, text in enumerate(articles)
    ]
    content = "\n".join(
        json.dumps(value, indent=indent) for value in ([records] if as_list else records)
    )
    with patch.object(json_records, "_CHUNK", chunk):
        assert [row[:2] for row in read(pairs, "a.json", content.encode())] == list(
            enumerate(articles)
        )
        with pytest.raises(UserError, match="not valid JSON"):
            read(pairs, "a.json", content[:-1].encode())


@given(
    st.lists(st.from_regex(r"[a-z狗]{1,4}( [a-z]{1,4})?", fullmatch=True), min_size=2, unique=True),
    st.sampled_from([",", ", ", ";", "；", "、", " | "]),
)
def test_topics_survive_any_separator(topics, separator):
    assert parse_topics(separator.join(topics)) == parse_topics(repr(topics)) == topics
