"""Which words of a text stand in quotation marks."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from prosefold.text.words import Words

_MARKS = frozenset("\"'「」")
_LONGEST = 150  # words: a mark with no partner this near is a stray
_LONGEST_PHRASE = 20  # for one in the middle of a clause, which may be an apostrophe


def quotations(words: Words, paragraphs: Sequence[int]) -> Iterator[range]:
    """The outermost quotations, with their marks. `paragraphs` are the first words of each.

    One that is never closed ends with its paragraph, as speech over several paragraphs does.
    """
    keys, ends = words.keys, [*paragraphs, len(words)]
    opened, limit, end, kind = -1, 0, 0, ""
    for index in [index for index, key in enumerate(keys) if key in _MARKS]:
        if opened >= 0 and index >= limit:
            if limit == end:
                yield range(opened, end)
            opened = -1
        if opened >= 0 and keys[index].replace("」", "「") != kind:
            continue
        if _opens(words, index, opened >= 0):
            if opened >= 0:
                yield range(opened, index)
            opened, kind, end = index, keys[index], ends[bisect_right(ends, index)]
            is_phrase = kind == "'" and index and keys[index - 1].isalnum()
            limit = min(end, index + (_LONGEST_PHRASE if is_phrase else _LONGEST))
        elif opened >= 0:
            yield range(opened, index + 1)
            opened = -1
    if opened >= 0 and limit == end:
        yield range(opened, end)


def _opens(words: Words, index: int, inside: bool) -> bool:
    end = int(words.ends[index])
    before, mark, after = (words.text[max(at, 0) : at + 1] for at in (end - 2, end - 1, end))
    if mark in "“‘`„「":
        return not (mark == "“" and inside and not before.isspace())  # German closes with it
    if mark in "”’」" or before == mark:
        return False
    if mark in "«»":
        return not inside
    if mark == "'" and (after.isdigit() or (after == " " and words.keys[index - 1][-1] == "s")):
        return False  # the '90s; the players ' union
    spaced_before, spaced_after = not before.strip() or before in "([—", not after.strip()
    return spaced_before and not (spaced_after and inside)
