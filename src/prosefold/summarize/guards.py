"""The words that no cut may take, whatever the tagger says."""

from collections.abc import Sequence

from prosefold.text.words import word_set

NEGATIONS = word_set(
    "no not never none nobody nothing nowhere neither nor without cannot hardly barely scarcely"
    " rarely seldom non"
)
CONDITIONS = word_set(
    "if unless except excluding until till provided providing assuming supposing whether"
    " depending pending otherwise only"
)
CONTRASTS = word_set("but yet although though however whereas instead rather nevertheless")
HEDGES = word_set(
    "may might could would should perhaps maybe possibly probably likely unlikely apparently"
    " allegedly reportedly supposedly purportedly seemingly appears appeared appearing seems seemed"
    " alleged suspected unconfirmed disputed rumored rumoured hypothetically theoretically"
)
SOURCES = word_set(
    "according say says said saying tell tells told telling claim claims claimed claiming allege"
    " alleges alleging reported reports citing believe believes believed believing think thinks"
    " thought argue argues argued arguing insist insists insisted suggest suggests suggested"
    " suggesting heard added adding wrote warned warns estimated estimates estimating predicted"
    " shows showed shown understood understands accusing accused accuses admitted admitting"
)
DOUBTS = word_set(
    "deny denies denied denying reject rejects rejected rejecting fear fears feared fearing doubt"
    " doubts doubted refuse refuses refused refusing falsely wrongly mistakenly false untrue hoax"
    " acquitted cleared overturned quashed retracted reversed withdrawn withdrew recanted"
)
GUARDED = NEGATIONS | CONDITIONS | CONTRASTS | HEDGES | SOURCES | DOUBTS
# Under one of these, a time, place or reason narrows the claim: "was the first to win [in Paris]".
NARROWED = (
    NEGATIONS
    | CONDITIONS
    | DOUBTS
    | word_set(
        "first last most least best worst all every any few always usually often failed fails"
        " unable banned barred stopped prevented avoided ever than biggest largest highest lowest"
    )
)


def has_any(keys: Sequence[str], words: frozenset[str]) -> bool:
    """A contraction such as "didn't" counts as its "not"."""
    return not words.isdisjoint(keys) or "n't" in "".join(keys)
