"""Capitals for the names in an English corpus that was lower-cased."""

from collections import Counter
from collections.abc import Sequence

_DETERMINERS = frozenset(["a", "an", "the", "his", "my", "their", "some"])
_AFTER_A_SUBJECT = frozenset(
    ["'s", "was", "had", "and", "is", "has", "wanted", "went", "decided", "loved"]
)
_NOT_NAMES = frozenset(
    "he she it we they you there that this what who hers his mine everyone everybody everything"  # noqa: SIM905
    " nobody nothing someone something life today may will hope".split()
)


def restore_capitals(words: Sequence[str], texts: Sequence[Sequence[str]]) -> list[str]:
    """Each word as the dictionary spells it, or with a capital if `texts` use it as a name.

    A name often opens a sentence as its subject, and seldom follows "the". Other languages meet
    neither test, and are left alone.
    """
    counts = Counter(key for keys in texts for key in keys)
    if counts["the"] < 0.01 * counts.total():
        return list(words)
    import simplemma  # loads a dictionary

    triples = [t for keys in texts for t in zip([".", *keys], keys, keys[1:], strict=False)]
    subjects = Counter(b for a, b, c in triples if a == "." and c in _AFTER_A_SUBJECT)
    things = Counter(b for a, b, _ in triples if a in _DETERMINERS)

    def spelling(word: str) -> str:
        if word in _NOT_NAMES or not word.isalpha():
            return word
        if (listed := simplemma.lemmatize(word, lang="en")).lower() == word != listed:
            return listed
        is_name = (
            subjects[word] >= max(2, 0.12 * counts[word]) and things[word] <= 0.15 * counts[word]
        )
        return word.title() if is_name else word

    return list(map(spelling, words))
