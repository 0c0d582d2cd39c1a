"""ROUGE-1, ROUGE-2 and summary-level ROUGE-L, as F1 percentages."""

from collections.abc import Iterable, Sequence

import numpy as np
import regex
from numpy.typing import NDArray
from rouge_score_rs import RougeScorer
from rouge_score_rs.tokenizers import CharacterTokenizer, DefaultTokenizer, UnicodeTokenizer

from prosefold.metrics.evaluation import signed
from prosefold.text.sentences import sentence_lines

_TYPES = {"rouge1": "rouge1", "rouge2": "rouge2", "rougeL": "rougeLsum"}
_TOKENIZERS = {
    "english": DefaultTokenizer(use_stemmer=True),  # the published scores; drops other letters
    "unicode": UnicodeTokenizer(),  # words of any script, and each Chinese character
    "characters": CharacterTokenizer(),
}
_LETTER = regex.compile(r"\p{L}")
_NOT_ENGLISH = regex.compile(r"[\p{L}\p{M}--A-Za-z]", regex.V1)
_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")


class Rouge:
    def __init__(self, tokenizer: str, names: Iterable[str] = _TYPES) -> None:
        self.tokenizer = tokenizer
        self.names = list(names)
        self._types = [_TYPES[name] for name in self.names]
        self._scorer = RougeScorer(self._types, tokenizer=_TOKENIZERS[tokenizer])

    @property
    def signature(self) -> str:
        stem = "porter" if self.tokenizer == "english" else "no"
        return signed(f"rouge:f1|L:summary-level|tokens:{self.tokenizer}|stem:{stem}")

    @classmethod
    def suited_to(cls, references: Sequence[str], names: Iterable[str] = _TYPES) -> Rouge:
        """One tokenizer for a whole corpus, chosen by the letters that its references use."""
        text = "".join(references[:: 1 + len(references) // 2000])
        letters = len(_LETTER.findall(text))
        if len(_UNSPACED.findall(text)) > 0.2 * letters:
            return cls("characters", names)
        english = len(_NOT_ENGLISH.findall(text)) <= 0.005 * letters
        return cls("english" if english else "unicode", names)

    def score(self, outputs: Sequence[str], references: Sequence[str]) -> NDArray[np.float64]:
        """[example, name]. A text on a single line is first split into its sentences."""
        if "rougeL" in self.names:
            outputs, references = _one_sentence_a_line(outputs), _one_sentence_a_line(references)
        rows = self._scorer.score_batch(references, outputs)
        return 100 * np.array([[row[kind].fmeasure for kind in self._types] for row in rows])


def _one_sentence_a_line(texts: Sequence[str]) -> list[str]:
    return ["\n".join(sentence_lines(text)) for text in texts]
