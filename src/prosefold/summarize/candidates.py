"""The sentences worth considering for a summary, each whole and in its shorter forms."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from prosefold.summarize import grammar
from prosefold.summarize.cuts import shorter_forms, without_connective
from prosefold.summarize.grammar import Tag
from prosefold.summarize.reading import Reading
from prosefold.summarize.standing import Need, Standing, need_of
from prosefold.summarize.trimming import trimmed
from prosefold.support.arrays import Array

_LEAST_CLAUSE = 0.6  # the tagger's probability that it is a sentence at all


@dataclass(frozen=True, slots=True)
class Candidate:
    sentence: int
    kept: list[int]  # its words' numbers, after any speaker's
    needs: tuple[int, Need] | None = None  # another sentence, and what of it
    serves: tuple[Need, ...] = ("person", "sentence")  # the needs of others that it meets
    tied: list[int] | None = None  # with its "But", for where the sentence before is chosen too


def quotable(
    reading: Reading, standing: Standing, order: Iterable[int]
) -> Iterator[tuple[int, list[int]]]:
    """Those of the sentences in `order` that could be quoted, with their trimmed words."""
    for number in order:
        kept = trimmed(reading, number)
        if standing.is_quotable(number, kept):
            yield number, kept


def candidates_of(
    reading: Reading, standing: Standing, sentences: list[tuple[int, list[int]]]
) -> list[Candidate]:
    """Only English sentences are cut, or checked for pronouns."""
    if not reading.is_english or not sentences:
        return [Candidate(number, kept) for number, kept in sentences]
    keys, spoken = reading.words.keys, reading.is_transcript
    bare = [
        kept if number in reading.stretches else without_connective(keys, kept, spoken)
        for number, kept in sentences
    ]
    found: list[Candidate] = []
    for (number, whole), kept, tags in zip(
        sentences, bare, grammar.tag(reading, bare), strict=True
    ):
        block = reading.blocks[number]
        if number in reading.stretches:
            found.append(Candidate(number, kept))
        elif tags[0, Tag.CLAUSE] > _LEAST_CLAUSE or (block and block.kind == "item"):
            opening = [] if spoken else whole[: whole.index(kept[0])]
            found += _forms(reading, standing, number, kept, opening, tags)
    return found


def _forms(
    reading: Reading,
    standing: Standing,
    number: int,
    kept: list[int],
    opening: list[int],
    tags: Array,
) -> Iterator[Candidate]:
    keys, quoted = [reading.words.keys[index] for index in kept], reading.quoted[kept]
    whole = list(range(len(kept)))
    overturned, leans = standing.is_overturned(number), standing.leans(number, kept)
    people = set((tags[:, Tag.PERSON] > 0.5).nonzero()[0].tolist())
    whole_need = need_of(keys, tags, quoted, whole)
    # A sentence that overturns another must say all that it says.
    may_cut = not (number and standing.is_overturned(number - 1)) and not reading.is_transcript
    for form in [whole, *(shorter_forms(keys, tags, quoted) if may_cut else ())]:
        is_whole = form is whole
        need = whole_need if is_whole else need_of(keys, tags, quoted, form)
        if need and not whole_need:
            continue  # the cut took what a pronoun stands for
        if need and not number and keys[0] in ("he", "she", "they", "his", "her", "their"):
            continue  # a story that opens with "She" names her later
        need = "sentence" if leans else need
        needs = (standing.anchor(number, need), need) if need and number else None
        if overturned:
            if needs:
                continue
            needs = number + 1, "sentence"
        serves: tuple[Need, ...] = ("sentence",) if is_whole else ()
        if (people or need == "person") and people.issubset(form):
            serves += ("person",)
        words = [kept[place] for place in form]
        yield Candidate(
            number, words, needs, serves, opening + words if opening and form[0] == 0 else None
        )
