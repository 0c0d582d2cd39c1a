"""The essayist's speed against transformers and llama.cpp, on one core.

python benchmarks/essay_speed.py [one] [file] [cold] [--gguf Q8_0.gguf --llama-bench PROGRAM...]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measuring import measure

TOPICS, WORDS = ["education", "technology", "friendship"], 150
SETS = Path(__file__).with_name("essay-topics.txt").read_text().splitlines()


def ours(count: str, together: str) -> dict:
    """With the model open. Also gives the sizes of the last essay, for the peers to match."""
    import prosefold
    from prosefold.write.request import request_for

    writer = prosefold.load("essayist")
    writer.prepare()
    sets = [line.split(", ") for line in SETS[: int(count)]] if count != "1" else [TOPICS]
    words, start = WORDS if count == "1" else None, time.perf_counter()
    batches = [sets] if together == "together" else [[topics] for topics in sets]
    essay = [writer.write(batch, words=words) for batch in batches][-1][-1]
    seconds, chat = time.perf_counter() - start, writer.engine.backbones["en"].open(print).chat
    prompt = chat.prompt(*request_for(sets[-1], [], WORDS, "en", 0))
    return {"seconds": seconds, "prompt": prompt, "tokens": len(chat.tokens(essay.text))}


def generate(prompt: str, tokens: str) -> dict:
    import torch
    from transformers import AutoModelForCausalLM

    from prosefold.write.essayist import BACKBONES

    name, revision = BACKBONES["en"].split("@")
    network = AutoModelForCausalLM.from_pretrained(name, revision=revision, dtype=torch.float32)
    sampling = {"do_sample": True, "temperature": 0.7, "min_p": 0.1}
    ids, start = torch.tensor([json.loads(prompt)]), time.perf_counter()
    network.generate(ids, min_new_tokens=int(tokens), max_new_tokens=int(tokens), **sampling)
    return {"seconds": time.perf_counter() - start}


def llama_bench(program: str, gguf: str, essay: dict) -> float:
    """The same numbers of tokens, without sampling."""
    sizes = f"{len(essay['prompt'])},{essay['tokens']}"
    command = [program, "-m", gguf, "-t", "1", "-r", "1", "-p", "0", "-n", "0", "-pg", sizes]
    done = subprocess.run([*command, "--no-warmup", "-o", "json"], capture_output=True, check=True)
    return json.loads(done.stdout)[0]["avg_ns"] / 1e9


def first_word(topics: list[str]) -> float:
    start, command = time.perf_counter(), [sys.executable, "-m", "prosefold", "write", *topics]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        seconds = time.perf_counter() - start
        process.terminate()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="+", choices=["one", "file", "cold"])
    parser.add_argument("--gguf")
    parser.add_argument("--llama-bench", nargs="+", default=[])
    parser.add_argument("--alone", type=int, default=32, help="sets to time one at a time")
    given = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    if "one" in given.parts:
        essay = measure(__file__, "ours", 1, "together")
        seconds = essay["seconds"]
        print(f"one essay: {seconds:.2f} s, {essay['tokens']} tokens, {essay['megabytes']:.0f} MB")
        peers = {name: llama_bench(name, given.gguf, essay) for name in given.llama_bench}
        theirs = measure(__file__, "generate", json.dumps(essay["prompt"]), essay["tokens"])
        for name, peer in (peers | {"transformers": theirs["seconds"]}).items():
            print(f"{name}: {peer:.2f} s, {peer / seconds:.2f} times ours")
    if "file" in given.parts:
        for count, way in ((32, "together"), (given.alone, "alone")):
            run = measure(__file__, "ours", count, way)
            each = run["seconds"] / count
            print(f"{count} sets {way}: {each:.2f} s each, {run['megabytes']:.0f} MB")
    if "cold" in given.parts:
        for topics in (TOPICS, ["Marie Curie", "finches"]):  # the second needs a dictionary
            seconds = statistics.median(first_word(topics) for _ in range(3))
            print(f"first word on {', '.join(topics)}: {seconds:.2f} s")


if __name__ == "__main__":
    if work := {"ours": ours, "generate": generate}.get("".join(sys.argv[1:2])):
        print(json.dumps(work(*sys.argv[2:])))
    else:
        main()
