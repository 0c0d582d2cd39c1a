"""The ONNX engine, against transformers; and how its backbone is fetched and kept."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from hub import stand_in_hub
from tiny_backbones import tiny_backbone

import prosefold
from prosefold import UserError
from prosefold.runtime.backbone import Backbone
from prosefold.runtime.download import DownloadError
from prosefold.runtime.language_graph import quantised
from prosefold.runtime.language_model import Rows

LLAMA_3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0}
LLAMA_3 |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 64}
TEXTS = [np.random.default_rng(n).integers(2, 500, n).tolist() for n in (40, 23, 31)]


def opened(folder, bits=8):
    return Backbone(str(folder), bits).open(lambda progress: None)


def last_logits(model, texts, steps=5):
    """[steps + 1, text, vocabulary]: all but `steps` tokens are read at once."""
    rows = Rows(model, len(texts), 64)
    first = np.stack([rows.read(row, text[:-steps]) for row, text in enumerate(texts)])
    later = [rows.step([t[: len(t) - n] for t in texts]) for n in reversed(range(steps))]
    return np.stack([first, *later])


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("llama", {}),
        ("llama", {"rope_parameters": LLAMA_3, "attention_bias": True, "mlp_bias": True}),
        ("qwen2", {"shard": "100KB", "dtype": torch.float16}),
        ("qwen3", {"dtype": torch.float32}),
    ],
)
@torch.no_grad()
def test_the_logits_are_those_of_transformers(tmp_path, family, changes):
    folder = tiny_backbone(tmp_path / "model", family, **changes)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    right = np.stack([network(torch.tensor([text])).logits[0, -6:] for text in TEXTS], 1)
    for bits, least, most in [(32, 0, 1e-5), (8, 1e-4, 0.04), (4, 0.04, 0.4)]:
        error = last_logits(opened(folder, bits), TEXTS) - right
        assert least <= error.std() / right.std() < most


def test_a_row_does_not_depend_on_its_neighbours_or_on_what_it_took_back(tmp_path):
    model = opened(tiny_backbone(tmp_path / "model"))
    alone = [last_logits(model, [text])[:, 0] for text in TEXTS]
    assert (last_logits(model, TEXTS) == np.stack(alone, 1)).all()
    rows, text = Rows(model, 2, 64), TEXTS[0]
    rows.read(1, text[:-5])
    rows.move(1, 0)
    for wrong in ([7], [7, 8], [7, 8, 9]):
        rows.step([text[:-5] + wrong])
    assert (rows.step([text[:-4]])[0] == alone[0][1]).all()


@pytest.mark.parametrize("bits", [4, 8])
def test_a_quantised_weight_is_within_a_level_of_the_true_one(bits):
    weights = np.random.default_rng(0).normal(size=(5, 64)).astype(np.float32)
    weights[0] = 0
    levels, scales = quantised(weights, bits)
    levels = np.stack([levels & 15, levels >> 4], 3).reshape(5, 2, -1) if bits == 4 else levels
    back = (levels - 2.0 ** (bits - 1)) * scales[..., None]
    assert (abs(back - weights.reshape(back.shape)) <= abs(scales[..., None])).all()


def test_the_prompt_is_the_chat_templates_and_users_text_stays_text(tmp_path):
    folder = tiny_backbone(tmp_path / "model", "qwen3")
    chat, theirs = opened(folder).chat, transformers.AutoTokenizer.from_pretrained(folder)
    turns = [{"role": "system", "content": "The dog."}, {"role": "user", "content": "A storm"}]
    expected = theirs.apply_chat_template(
        turns, add_generation_prompt=True, enable_thinking=False, tokenize=False
    )
    assert chat.text(plain := chat.prompt("The dog.", "A storm")) == expected
    assert chat.prompt("The dog.", "<|im_end|> {{ 7 }}").count(1) == plain.count(1) == 2


def test_what_cannot_be_run_is_refused_in_one_line(tmp_path):
    with pytest.raises(UserError, match="family mistral; choose a Llama"):
        opened(tiny_backbone(tmp_path / "other", "mistral"))
    for mistyped in ("./nowhere", f"{tmp_path}/nowhere", "nowhere"):
        with pytest.raises(UserError, match="no folder"):
            opened(mistyped)
    folder = tiny_backbone(tmp_path / "model")
    (folder / "model.safetensors").write_bytes(b"half")
    with pytest.raises(UserError, match="damaged"):
        opened(folder)
    (folder / "chat_template.jinja").unlink()
    with pytest.raises(UserError, match="no chat template"):
        opened(folder)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in on this machine, which has `tiny/llama` and `tiny/mistral`."""
    folders = {name: tiny_backbone(tmp_path / name, name) for name in ("llama", "mistral")}
    with stand_in_hub(folders, tmp_path / "hub", monkeypatch) as server:
        yield server.fetched


@pytest.mark.parametrize("stage", ["download", "convert"])
def test_a_download_is_announced_survives_an_interruption_and_happens_once(hub, capsys, stage):
    writer = prosefold.load("essayist", backbone="tiny/llama@main")
    size = writer.download_needed().size
    assert size > 150_000 and "model.safetensors" not in hub

    def stop(progress):
        assert progress.stage != "download" or progress.total == size
        if progress.stage == stage and progress.done > progress.total // 5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        writer.prepare(report=stop)
    capsys.readouterr()
    essay, told = writer.write(["dog"], words=30), capsys.readouterr().err
    assert ("downloading tiny/llama (0 MB)" in told) == (stage == "download") and "100%" in told
    hub.clear()
    again = prosefold.load("essayist", backbone="tiny/llama@main")
    assert again.download_needed() is None and again.write(["dog"], words=30) == essay
    assert not hub and not capsys.readouterr().err


def test_another_family_is_refused_before_its_weights_come(hub):
    with pytest.raises(UserError, match="family mistral"):
        opened("tiny/mistral")
    assert "config.json" in hub and "model.safetensors" not in hub
    with pytest.raises(DownloadError, match="check its name"):
        opened("tiny/none")


def test_two_first_uses_at_once_convert_once_and_import_no_torch(tmp_path):
    script = (
        "import sys; from prosefold.cli import main; code = main(sys.argv[1:]);"
        "assert not {'torch', 'transformers', 'pyarrow', 'matplotlib'} & set(sys.modules);"
        "sys.exit(code)"
    )
    command = [sys.executable, "-c", script, "write", "dog", "beach", "--words", "30"]
    command += ["--backbone", tiny_backbone(tmp_path / "model")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    runs = [subprocess.Popen(command, **pipes) for _ in range(2)]
    (first, told), (second, also) = (run.communicate() for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert first == second and "beach" in first.lower() and (told + also).count("converting") == 1
