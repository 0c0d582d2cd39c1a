"""Two processes under torchrun."""

import subprocess
import sys
from pathlib import Path

import torch
from ranks import ADVERSARIAL, LIKELIHOOD, first_stage_only
from torch.testing import assert_close
from toys import corpus_for, examples_for, train_tiny

import prosefold

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]
TORCHRUN += ["--local-addr", "127.0.0.1"]


def test_two_processes_agree_with_each_other_and_with_one(tmp_path, run):
    for recipe in ADVERSARIAL + LIKELIHOOD:
        corpus_for(recipe, tmp_path / f"{recipe}.csv", examples_for(recipe, 31))
    subprocess.run(
        [*TORCHRUN, Path(__file__).with_name("ranks.py"), tmp_path], check=True, timeout=250
    )

    first, second = (torch.load(tmp_path / f"ends-{rank}.pt") for rank in (0, 1))
    assert_close(first, second, atol=0, rtol=0)
    for name in ADVERSARIAL:
        for network in ("generator", "critic"):
            *_, before, after = (
                w for key, w in first.items() if key.split()[::2] == [name, network]
            )
            assert not torch.equal(before, after)
    assert all("another run" in (tmp_path / f"refusal-{rank}").read_text() for rank in (0, 1))

    for recipe in LIKELIHOOD:
        settings, stage = first_stage_only(recipe, 8)
        train_tiny(
            recipe, tmp_path / f"{recipe}.csv", tmp_path / f"one-{recipe}", settings, epochs=2
        )
        ends = (prosefold.load(tmp_path / f"{n}{recipe}" / "stages" / stage) for n in ("", "one-"))
        assert_close(*(model.engine.generator.state_dict() for model in ends), atol=1e-5, rtol=1e-3)

    for command, model in (("summarize", "rewriter"), ("write", "writer")):
        alone = run(command, "--model", model, "--data", tmp_path / f"{model}.csv").out
        assert (tmp_path / f"{model}.jsonl").read_text("utf-8") == alone
