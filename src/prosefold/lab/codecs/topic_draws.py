"""Topics for essays that have none, and further sets for essays that do."""

import random
from collections.abc import Iterable, Iterator, Sequence

from prosefold.corpus.example import Example
from prosefold.corpus.topics import topics_of
from prosefold.text.keywords import Keywords
from prosefold.text.sentences import split_at_stops
from prosefold.text.words import split_words

_SIZES = (1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 5, 5, 5, 6, 7, 8)


def with_topics(examples: Iterable[Example], keywords: Keywords) -> Iterator[Example]:
    return (
        e if e.source else e._replace(source="\n".join(keywords.topics(split_words(e.target).keys)))
        for e in examples
    )


def reshuffled(examples: Iterable[Example], share: float) -> Iterator[Example]:
    """That `share` of the rows keep only some of their topics, in a random order."""
    chance = random.Random(0)
    for example in examples:
        if chance.random() < share and (topics := topics_of(example.source)):
            kept = chance.sample(topics, chance.randint(1, len(topics)))
            example = example._replace(source="\n".join(kept))
        yield example


def redrawn(examples: Sequence[Example], keywords: Keywords, times: int) -> Iterator[Example]:
    """Each essay `times` more, under random sets of its own words, spread over its sentences.

    These teach a model to place any number of any words, not to recall a set's one essay.
    """
    chance, seen = random.Random(0), set()
    for example in examples if times else ():
        if hash(example.target) in seen:
            continue
        seen.add(hash(example.target))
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
            yield example._replace(source="\n".join(w for w in words if w in chosen))
