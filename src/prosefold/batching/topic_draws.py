"""Topics for essays that have none, and further sets for essays that do."""

import random
from collections.abc import Sequence

from prosefold.corpus.example import Example
from prosefold.text.keywords import Keywords
from prosefold.text.sentences import split_at_stops
from prosefold.text.words import split_words

_SIZES = (1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 5, 5, 5, 6, 7, 8)


def with_topics(examples: Sequence[Example], keywords: Keywords) -> list[Example]:
    return [
        e if e.source else e._replace(source="\n".join(keywords.topics(split_words(e.target).keys)))
        for e in examples
    ]


def redrawn(examples: Sequence[Example], keywords: Keywords, times: int) -> list[Example]:
    """Each essay `times` more, under random sets of its own words, spread over its sentences.

    These teach a model to place any number of any words, not to recall a set's one essay.
    """
    chance, drawn = random.Random(0), []
    for example in {example.target: example for example in examples}.values() if times else ():
        keys = split_words(example.target).keys
        words = keywords.content(keys)
        sentence = {
            keys[i]: n for n, s in reversed(list(enumerate(split_at_stops(keys)))) for i in s
        }
        for _ in range(times if words else 0):
            turns, taken = {}, dict.fromkeys(sentence.values(), 0)
            for word in chance.sample(words, len(words)):
                turns[word] = taken[sentence[word]]
                taken[sentence[word]] += 1
            chosen = sorted(turns, key=turns.__getitem__)[: chance.choice(_SIZES)]
            drawn.append(example._replace(source="\n".join(w for w in words if w in chosen)))
    return drawn
