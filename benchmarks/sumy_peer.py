"""sumy, as its own examples use it: with its stemmer and stop words.

    python benchmarks/sumy_peer.py METHOD ROWS.jsonl PROCESSES

prints the `seconds` for each row. It needs NLTK's sentence model, which `train_punkt` makes.
"""

import json
import multiprocessing
import os
import sys
import time
from collections.abc import Iterable
from functools import cache, partial
from importlib import import_module
from pathlib import Path

METHODS = {
    "TextRank": "text_rank", "LexRank": "lex_rank", "Luhn": "luhn", "Lsa": "lsa",
    "SumBasic": "sum_basic",
}  # fmt: skip


def train_punkt(texts: Iterable[str], folder: Path) -> None:
    """Punkt learns without labels, so nothing has to be downloaded."""
    from nltk.tokenize.punkt import PunktTrainer, save_punkt_params

    os.environ["NLTK_DATA"] = str(folder)  # for the processes that this one starts
    import_module("nltk").data.path.append(str(folder))
    english = folder / "tokenizers" / "punkt_tab" / "english"
    english.mkdir(parents=True, exist_ok=True)
    save_punkt_params(PunktTrainer("\n\n".join(texts)).get_params(), str(english))


@cache
def _parts(method: str) -> tuple:
    from sumy.nlp.stemmers import Stemmer
    from sumy.nlp.tokenizers import Tokenizer
    from sumy.utils import get_stop_words

    kind = getattr(import_module(f"sumy.summarizers.{METHODS[method]}"), f"{method}Summarizer")
    summarizer = kind(Stemmer("english"))
    summarizer.stop_words = get_stop_words("english")
    return Tokenizer("english"), summarizer


def summarize(method: str, text: str, words: int | None = None) -> str:
    """Three sentences, or the best ones that fit `words`."""
    from sumy.parsers.plaintext import PlaintextParser

    def fitting(ranked: list) -> list:
        kept, used = [], 0
        for info in ranked:
            used += len(str(info.sentence).split())
            if kept and used > words:
                break
            kept.append(info)
        return kept

    tokenizer, summarizer = _parts(method)
    document = PlaintextParser.from_string(text, tokenizer).document
    return "\n".join(map(str, summarizer(document, fitting if words else 3)))


def main() -> None:
    method, rows, processes = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    texts = [json.loads(line)["article"] for line in rows.read_bytes().splitlines()]
    work = partial(summarize, method)
    work(texts[0][:300])
    start = time.perf_counter()
    if processes == 1:
        list(map(work, texts))
    else:
        with multiprocessing.Pool(processes) as pool:
            pool.map(work, texts, 32)
    print(json.dumps({"seconds": (time.perf_counter() - start) / len(texts)}))


if __name__ == "__main__":
    main()
