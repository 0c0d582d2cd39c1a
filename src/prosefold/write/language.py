"""Which language some topics are in."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

import regex

from prosefold.support.errors import UserError
from prosefold.text.words import has_chinese

Language = Literal["en", "zh"]

_OTHER_SCRIPT = regex.compile(
    r"[\p{Hiragana}\p{Katakana}\p{Hangul}]|[\p{L}\p{M}--\p{Latin}\p{Han}\p{Inherited}]{2}", regex.V1
)
_NEIGHBOURS = {
    "fr": "French",
    "es": "Spanish",
    "de": "German",
    "it": "Italian",
    "pt": "Portuguese",
    "nl": "Dutch",
    "pl": "Polish",
    "sv": "Swedish",
    "tr": "Turkish",
    "id": "Indonesian",
}
_CURE = "essayist writes English and Chinese, so give the topics in one of those"


def script_of(topics: Sequence[str]) -> Language:
    """One Chinese topic makes a Chinese essay, where Latin words are at home."""
    for topic in filter(_OTHER_SCRIPT.search, topics):
        raise UserError(f"“{topic}” is in a script that the model cannot write; {_CURE}")
    return "zh" if any(map(has_chinese, topics)) else "en"


def language_of(topics: Sequence[str], is_common: Callable[[str], bool]) -> Language:
    """Refuses topics whose words are mostly another language's. Names belong to none.

    `is_common` tells English words quickly, so that most topics need no dictionary.
    """
    if script_of(topics) == "zh":
        return "zh"
    words = regex.findall(r"\p{L}[\p{L}\p{M}]{2,}", " ".join(topics))
    unusual = [word for word in words if not is_common(word)]
    if 2 * len(unusual) > len(words):
        unusual = [word for word in unusual if not _is_known(word, "en")]
    for code, name in _NEIGHBOURS.items() if 2 * len(unusual) > len(words) else ():
        if 2 * sum(_is_foreign(word, code) for word in unusual) > len(words):
            raise UserError(f"these topics seem to be {name}; {_CURE}, or add an English one")
    return "en"


def _is_foreign(word: str, language: str) -> bool:
    """A word with a capital may be a name, unless the dictionary has it without one too."""
    if language == "de" and word.istitle():  # where every noun has one: a name has no plural
        return any(_lemma(word + end, "de") == word for end in ("e", "en", "n", "er"))
    return _lemma(word.lower(), language).islower() and _is_known(word.lower(), language)


@lru_cache(maxsize=4096)
def _is_known(word: str, language: str) -> bool:
    import simplemma

    return simplemma.is_known(word, lang=language, low_memory=True)


def _lemma(word: str, language: str) -> str:
    import simplemma

    known = _is_known(word, language)
    return simplemma.lemmatize(word, lang=language, low_memory=True) if known else ""
