"""Whether writer-lm's optional parts help: short runs, judged on validation.

python benchmarks/writer_lm_parts.py STORIES GRAPH
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

import prosefold
from prosefold.corpus.layouts import ESSAYS
from prosefold.corpus.splits import read_split
from prosefold.lab.codecs.batch import Batch
from prosefold.text.vocabulary import PAD

STEPS = 24
SHORT = {
    "validation_size": 1,
    "stages.likelihood.batch": 8,
    "stages.likelihood.steps": STEPS,
    "stages.likelihood.epochs": 0,
}


@torch.inference_mode()
def validation_loss(folder: Path, data: str) -> float:
    """For each token of 64 stories, under the student's latents, which have not seen them."""
    generator = prosefold.load(folder).engine.generator
    rows = read_split(Path(data), "validation", ESSAYS.roles(None, None, None))[:64]
    total = tokens = 0
    for start in range(0, len(rows), 8):
        batch = Batch.of(
            list(map(generator.codec.encode, rows[start : start + 8])), generator.device
        )
        encoding = generator.encode(batch, seeds=range(8))
        total -= generator.score(encoding, batch.target[:, None]).log_probs.sum().item()
        tokens += (batch.target != PAD).sum().item()
    return total / tokens


def main(data: str, graph: str) -> None:
    critic = {"stages.adversarial.share": 1, "stages.adversarial.steps": 6}
    for name, settings, own_graph in [
        ("neither", critic, None),
        ("latents", {"model.latents": True}, None),
        ("graph", {"model.hops": 1}, graph),
    ]:
        with TemporaryDirectory() as out:
            prosefold.train(
                "writer-lm",
                data=data,
                out=out,
                graph=own_graph,
                settings=SHORT | settings,
                quiet=True,
            )
            for stage in sorted(Path(out, "stages").iterdir(), reverse=True):
                print(f"{name}, after {stage.name}: {validation_loss(stage, data):.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
