"""How words are written in a graph, and the other forms under which one may be found."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from prosefold.text.words import has_chinese, key_of


def node_name(text: str) -> str:
    """Lower case with single spaces; Chinese in Simplified characters, with none."""
    name = " ".join(text.replace("_", " ").lower().split())
    if name.isascii():
        return name
    name = key_of(name)
    return _simplifier().convert(name.replace(" ", "")) if has_chinese(name) else name


def forms_of(text: str, language: str) -> Iterator[str]:
    """The text itself, then its lemmas, then those of a phrase's last word."""
    name = node_name(text)
    yield name
    if has_chinese(name) or not name:
        return
    words = name.split()
    lemmas = [lemma(word, language).lower() for word in words]
    yield from (" ".join([*words[:-1], lemmas[-1]]), " ".join(lemmas), words[-1], lemmas[-1])


def lemma(word: str, language: str) -> str:
    import simplemma  # loads a dictionary

    try:
        return simplemma.lemmatize(word, lang=language)
    except ValueError:  # a language that it has no dictionary for
        return word


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
