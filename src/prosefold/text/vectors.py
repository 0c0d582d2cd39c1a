"""Pretrained word vectors, from word2vec or GloVe text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from prosefold.support.arrays import Array
from prosefold.support.errors import UserError
from prosefold.support.files import opened

_CONCEPT = re.compile(r"/c/([^/]+)/([^/]+)")  # as ConceptNet Numberbatch names a word
_JOINT = re.compile(r"(?<=\w)[ -](?=\w)")


def read_vectors(path: Path, keys: Sequence[str], width: int) -> dict[int, Array]:
    """The vectors of those `keys` that the file has, by their index. It is read as a stream.

    `ice_cream` serves "ice cream" and "ice-cream". Of several languages, the fullest is taken.
    """
    exact = {key: index for index, key in enumerate(keys)}
    joined = {_JOINT.sub("_", key): index for key, index in exact.items() if _JOINT.search(key)}
    by_language: dict[str, dict[int, Array]] = defaultdict(dict)
    checked = False
    with opened(path) as file:
        for number, raw in enumerate(file, 1):
            cells = raw.removeprefix(b"\xef\xbb\xbf").split()
            if not cells or (number == 1 and len(cells) == 2 and all(map(bytes.isdigit, cells))):
                continue  # word2vec's first line gives the sizes
            try:
                if not checked and len(np.array(cells[1:], np.float32)) != width:
                    raise UserError(
                        f"{path} has vectors {len(cells) - 1} wide, but the model's are {width};"
                        f" add --set model.embedding={len(cells) - 1}"
                    )
                checked = True
                word, language = b" ".join(cells[:-width]).decode(errors="replace").lower(), ""
                if concept := _CONCEPT.match(word):
                    language, word = concept.groups()
                found = by_language[language]  # the commonest case of a word comes first
                for index in exact.get(word), joined.get(word):
                    if index is not None and index not in found:
                        found[index] = np.asarray_chkfinite(np.array(cells[-width:], np.float32))
            except UserError:
                raise
            except ValueError as error:
                raise UserError(
                    f"{path}, line {number}: not a word and {width} numbers; give vectors as text"
                ) from error
    found = max(by_language.values(), key=len, default={})
    if not found:
        raise UserError(f"{path} has none of the corpus's words; give vectors of its language")
    return found
