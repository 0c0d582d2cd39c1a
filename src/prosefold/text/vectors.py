"""Pretrained word vectors, from word2vec or GloVe text."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from prosefold.support.arrays import Array
from prosefold.support.errors import UserError
from prosefold.support.files import opened


def read_vectors(path: Path, keys: Sequence[str], width: int) -> dict[int, Array]:
    """The vectors of those `keys` that the file has, by their index. It is read as a stream."""
    wanted = {key: index for index, key in enumerate(keys)}
    found: dict[int, Array] = {}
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
                index = wanted.get(b" ".join(cells[:-width]).decode(errors="replace").lower())
                if index is not None and index not in found:  # the commonest case comes first
                    found[index] = np.asarray_chkfinite(np.array(cells[-width:], np.float32))
            except UserError:
                raise
            except ValueError as error:
                raise UserError(
                    f"{path}, line {number}: not a word and {width} numbers; give vectors as text"
                ) from error
    if not found:
        raise UserError(f"{path} has none of the corpus's words; give vectors of its language")
    return found
