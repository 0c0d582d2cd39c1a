"""Whether the stop of an abbreviation also ends its sentence."""

from prosefold.text.words import Words, word_set

OPENING_WORDS = word_set(
    "The A An He She It They We You I But And In This That These Those There His Her Their Its Our"
    " However Most Many Some When While After Before If As At On For Yet Then Both Each Now"
)
_ALWAYS_GO_ON = word_set("cf viz ibid resp ca messrs mme mlle hon fr msgr cmdr brig pres supp univ")
_BEFORE_NUMBERS = word_set(
    "p pp vol vols sec secs sect eq eqs eqn ch chap art para nos figs tab table ref refs ed op"
    " ext tel mar apr jun jul sep est cir app ct stat reg"
)
_TITLES = word_set("mr. mrs. ms. dr. prof. sen. rep. gov. gen. lt. col. sgt. capt. rev. vs. v.")
_INSTITUTIONS = word_set(
    "army navy marines military congress senate house government embassy consulate ambassador"
    " treasury administration constitution capitol open mint fed president attorney court"
)
_VERBS = word_set("is are was were has have had will would can could say says said rose fell grew")


def goes_on(before: str, after: str) -> bool:
    """For a stop that stands as a word of its own, between the keys `before` and `after`."""
    initial = len(before) == 1 and "\u0370" <= before < "\u0900"  # from Greek to Arabic
    return initial or before in _ALWAYS_GO_ON or (before in _BEFORE_NUMBERS and after[0].isdigit())


def ends_sentence(words: Words, index: int, following: int) -> bool:
    """For word `index`, which holds its stop, as "U.S." and "etc." do."""
    keys, spelling = words.keys, words.spelling(following)
    key = keys[index]
    if key in _TITLES or key in ("e.g.", "i.e.") or not spelling[0].isupper():
        return False
    if key == "etc." or spelling in OPENING_WORDS:
        return True
    # "…moved to the U.S. Sales doubled": the place ends a phrase, and a subject and verb follow.
    verb = keys[following + 1] if following + 1 < len(keys) else ""
    return (
        key.count(".") > 1
        and keys[max(index - 2, 0) : index] in (["to", "the"], ["in", "the"], ["from", "the"])
        and keys[following] not in _INSTITUTIONS
        and (verb in _VERBS or verb.endswith("ed"))
        and words.spelling(following + 1).islower()
    )
