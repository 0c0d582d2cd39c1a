"""The shorter forms of an English sentence that still say something that it says."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from prosefold.summarize.grammar import MARKS, Tag
from prosefold.summarize.guards import GUARDED, NARROWED, has_any
from prosefold.support.arrays import Array
from prosefold.text.words import word_set

SURE = 0.7  # the least probability that the tagger must give a cut
_MOST_CUTS, _LEAST_TOKENS = 4, 6
_NEVER_CUT = GUARDED | word_set("\" ' ( ) [ ] : ?")
_CIRCUMSTANCES = word_set("after when as while before because during following in at on amid")
_JOINERS = word_set("and")
_CONNECTIVES = [
    tuple(phrase.split())
    for phrase in (  # noqa: SIM905
        "but|and|yet|however ,|meanwhile ,|meanwhile|moreover ,|furthermore ,|additionally ,"
        "|still ,|also ,|indeed ,|nevertheless ,|nonetheless ,|in addition ,|in fact ,"
        "|for example ,|for instance ,|similarly ,|likewise ,|finally ,|separately ,"
    ).split("|")
]
_RELATIVES = word_set("who whom whose which where")
_SPOKEN = word_set("so well yeah yes okay ok oh right and but , . anyway alright")
_INSERTED = word_set("however meanwhile moreover")
_OPENERS = frozenset(phrase[0] for phrase in _CONNECTIVES)


def without_connective(keys: list[str], kept: list[int], spoken: bool) -> list[int]:
    """A sentence less the "But" or ", however," that ties it to the one before."""
    own = [keys[index] for index in kept[:10]]
    if len(kept) < _LEAST_TOKENS:
        return kept
    if spoken:
        first = next((n for n, key in enumerate(own[:-3]) if key not in _SPOKEN), 0)
        return kept[first:]
    if own[0] in _OPENERS:
        size = next((len(c) for c in _CONNECTIVES if tuple(own[: len(c)]) == c), 0)
        return kept[size:] if own[size] not in (",", "yet") else kept
    for place in range(2, len(own) - 1):
        if own[place] in _INSERTED and own[place - 1] == own[place + 1] == ",":
            return kept[: place - 1] + kept[place + 2 :]
    return kept


def shorter_forms(keys: Sequence[str], tags: Array, quoted: Array) -> list[list[int]]:
    """Each as the places in `keys` that stay. `tags` is [word, Tag], and `quoted` [word]."""
    proposed = sorted(_proposed(keys, tags), key=lambda found: -found[0])
    narrowed = bool(proposed) and has_any(keys, NARROWED)
    cuts = [
        cut
        for _, cut in proposed
        if _is_allowed(keys, cut, narrowed) and not quoted[cut.start] and not quoted[cut.stop - 1]
    ][:_MOST_CUTS]
    cuts.sort(key=lambda cut: cut.start)
    both = [(a, b) for a, b in combinations(cuts, 2) if a.stop < b.start]
    forms = []
    for made in [*((cut,) for cut in cuts), *both]:
        form = [
            place for place in range(len(keys)) if place not in made[0] and place not in made[-1]
        ]
        if len(form) >= _LEAST_TOKENS:
            forms.append(form[:-1] if keys[form[-2]][-1] == keys[form[-1]] == "." else form)
    return forms


def _proposed(keys: Sequence[str], tags: Array) -> Iterator[tuple[float, range]]:
    marks = [place for place, key in enumerate(keys) if key in MARKS]
    places, kinds = (tags[:, :3] > SURE).nonzero()  # the three tags of cuts
    for place, kind in zip(places.tolist(), kinds.tolist(), strict=True):
        chance = float(tags[place, kind])
        if kind == Tag.TAIL:
            if place and keys[-1] == "." and keys[place - 1] not in MARKS | {"-", "("}:
                yield chance, range(place, len(keys) - 1)
            continue
        closer = next(iter([mark for mark in marks if mark > place][kind - 1 :]), None)
        if closer is None:
            continue
        if not place:
            yield chance, range(closer + 1)
        elif keys[place] == keys[closer] and not _is_leaned_on(keys, tags, place, closer):
            stays = keys[closer] != "--" and tags[closer, Tag.COMMA] > 0.5
            yield chance, range(place, closer + (not stays))


def _is_leaned_on(keys: Sequence[str], tags: Array, opener: int, closer: int) -> bool:
    """Whether what follows may describe a noun of the cut, as in "Ann, wife of Bob, who died"."""
    if closer - opener == 2 or closer + 1 == len(keys):
        return False
    following = keys[closer + 1]
    described = tags[closer, : Tag.COMMA].max() > 0.3
    return described or following in _RELATIVES or following.isdigit()


def _is_allowed(keys: Sequence[str], cut: range, narrowed: bool) -> bool:
    gone = keys[cut.start : cut.stop]
    if not gone or has_any(gone, _NEVER_CUT):
        return False
    if "or" in gone and ("either" in keys or keys[cut.start + gone.index("or") - 1] == ","):
        return False  # one alternative alone would be false
    adds_only = gone[0] in MARKS and len(gone) > 1 and gone[1] not in _CIRCUMSTANCES | _JOINERS
    return adds_only or not narrowed
