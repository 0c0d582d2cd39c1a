"""The words that say what a text is about."""

import math
from collections import Counter
from collections.abc import Sequence

_COMMON_TOKENS = 0.45  # the commonest words that make up this much of any language are its glue


class Keywords:
    def __init__(self, texts: Sequence[Sequence[str]]) -> None:
        self.texts = len(texts)
        self.frequency = Counter(key for keys in texts for key in set(keys))
        counts = Counter(key for keys in texts for key in keys if key.isalpha())
        self.glue: set[str] = set()
        room = _COMMON_TOKENS * counts.total()
        for key, count in counts.most_common():
            room -= count
            if room < 0:
                break
            self.glue.add(key)

    def content(self, keys: Sequence[str]) -> list[str]:
        """Its distinct content words, in order. Two letters or one Chinese character are none."""
        words = (key for key in dict.fromkeys(keys) if key.isalpha() and key not in self.glue)
        return [word for word in words if len(word) > (2 if word.isascii() else 1)]

    def topics(self, keys: Sequence[str], count: int = 5) -> list[str]:
        """The words of highest tf-idf, in the text's order."""
        words, repeats = self.content(keys) or list(dict.fromkeys(keys)), Counter(keys)

        def weight(word: str) -> float:
            """A word of a single text is as often a name or a slip as a topic."""
            seen = self.frequency[word]
            rarity = math.log((self.texts + 1) / max(seen, 1)) * (1 if seen > 1 else 0.5)
            return (1 + math.log(repeats[word])) * rarity

        best = set(sorted(words, key=weight, reverse=True)[:count])
        return [word for word in words if word in best]
