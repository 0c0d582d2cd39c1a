import io
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings
from toys import news, write_corpus

import prosefold
from prosefold.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # toy tensors gain nothing from more


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PROSEFOLD_CACHE", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def summarizer():
    return prosefold.load("summarizer", device="cpu")


@pytest.fixture(scope="session")
def rewriter():
    return prosefold.load("rewriter", device="cpu")


@pytest.fixture(scope="session")
def writer():
    return prosefold.load("writer", device="cpu")


@pytest.fixture
def pairs(tmp_path):
    return write_corpus(tmp_path / "pairs.csv", news(50))


@pytest.fixture
def real_data():
    folder = Path(os.environ.get("PROSEFOLD_DATA", "no such folder"))
    if not folder.is_dir():
        pytest.skip("PROSEFOLD_DATA names no folder of public corpora")
    return folder


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command in this process."""

    def command(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return command
