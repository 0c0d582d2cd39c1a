"""How words are written in a graph, and the other forms under which one may be found."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import regex

from prosefold.text.words import has_chinese, key_of

_OWN_CHARACTERS = ("ja", "ko", "vi")  # languages whose Han characters are not Chinese
_PUNCTUATION = regex.compile(r"[\W_]+")


def node_name(text: str, language: str = "zh") -> str:
    """Lower case with single spaces; Han characters with none, and Simplified if Chinese."""
    name = " ".join(text.replace("_", " ").lower().split())
    if name.isascii():
        return name
    name = key_of(name)
    if not has_chinese(name):
        return name
    name = name.replace(" ", "")
    return name if language in _OWN_CHARACTERS else _simplifier().convert(name)


def forms_of(text: str, language: str, whole: bool = False) -> Iterator[str]:
    """The text itself, then its lemmas, then, unless it must be `whole`, its last word's."""
    name = node_name(text, language)
    yield name
    if has_chinese(name) or not name:
        yield node_name(text)  # release 0.2 stored Japanese as Simplified Chinese too
        return
    words = name.split()
    lemma = partial(_lemma, language=language, low_memory=whole)  # which opens sooner
    if (bare := _PUNCTUATION.sub(" ", name)) != name and bare == bare.strip():
        yield bare  # ConceptNet writes "t-shirt" as t_shirt
        yield " ".join(lemma(word) for word in bare.split())
    lemmas = [lemma(word) for word in words]
    yield from (" ".join([*words[:-1], lemmas[-1]]), " ".join(lemmas))
    if not whole:
        yield from (words[-1], lemmas[-1])


def _lemma(word: str, language: str, low_memory: bool) -> str:
    import simplemma  # loads a dictionary

    try:
        return simplemma.lemmatize(word, lang=language, low_memory=low_memory).lower()
    except ValueError:  # a language that it has no dictionary for
        return word


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
