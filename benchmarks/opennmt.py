"""OpenNMT-py's LSTM with copy attention, at the sizes and lengths of the summary-train workload."""

import random
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import measure

CONFIG = """
data: {corpus: {path_src: source.txt, path_tgt: target.txt}}
src_vocab: vocabulary.txt
share_vocab: true
share_embeddings: true
src_vocab_size: 50000
src_seq_length: 400
tgt_seq_length: 100
save_model: model
copy_attn: true
reuse_copy_attn: true
global_attention: mlp
encoder_type: brnn
layers: 1
word_vec_size: 128
hidden_size: 256
dropout: [0]
optim: adam
learning_rate: 0.0001
batch_size: 16
bucket_size: 128
num_workers: 0
save_checkpoint_steps: 0
"""


def step_cost(python: str) -> dict[str, float]:
    """The processor time of a step is what 16 more add to a run, once a first has warmed up."""
    chance = random.Random(0)

    def text(length: int) -> str:
        return " ".join(f"w{int(49_990 ** chance.random())}" for _ in range(length)) + "\n"

    files = {
        "config.yaml": CONFIG,
        "source.txt": "".join(text(400) for _ in range(256)),
        "target.txt": "".join(text(chance.randint(25, 99)) for _ in range(256)),
        "vocabulary.txt": "".join(f"w{number}\t1\n" for number in range(50_000)),
    }
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_text(content)
        train = "-m", "onmt.bin.train", "-config", "config.yaml", "-train_steps"
        options = {"python": python, "cwd": folder, "stderr": subprocess.DEVNULL}
        _, short, long = (measure(*train, steps, **options) for steps in (1, 1, 17))
    return long | {"seconds": (long["processor_seconds"] - short["processor_seconds"]) / 16}
