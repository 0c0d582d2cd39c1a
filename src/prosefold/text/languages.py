"""Which language a text is in, as far as splitting and cutting its sentences need to know."""

from collections import Counter
from collections.abc import Sequence

_COMMONEST = {
    "en": "the and of to that with for was is are were it this you have has from be by not they"
    " we he she his her will would at which but their been i",
    "de": "der die das und ist nicht den von mit sich des auf für ein eine dem wird auch zu",
    "es": "el los las y que del por con una para es se su como más pero",
    "fr": "le les et des du est que qui dans pour une pas sur au avec ne",
    "it": "il di che e della per non è sono gli nel alla più anche",
    "nl": "het een en van dat niet op te zijn voor met ook aan",
    "pl": "się nie w z że jest na od przez oraz",
    "pt": "os não uma com em que para é são foi mais pelo",
    "ru": "и в не на что с по это как из",
}
_COUNTED = 300  # words
_LEAST_SHARE = 0.06
_SETS = {language: frozenset(words.split()) for language, words in _COMMONEST.items()}
_ANY = frozenset().union(*_SETS.values())


def language_of(keys: Sequence[str]) -> str | None:
    """By its commonest words, sampled from the whole text. None if no listed language fits."""
    sample = keys[:: 1 + len(keys) // _COUNTED]
    counts = Counter(filter(_ANY.__contains__, sample))
    votes = {name: sum(counts[key] for key in own & counts.keys()) for name, own in _SETS.items()}
    best = max(votes, key=votes.__getitem__)
    return best if votes[best] > _LEAST_SHARE * len(sample) else None
