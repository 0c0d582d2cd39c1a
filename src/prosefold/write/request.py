"""What the model is asked."""

from collections.abc import Sequence

from prosefold.write.language import Language

_SYSTEM = {
    "en": "You are an essayist. You write from your own life, in plain, concrete prose.",
    "zh": "你是一位散文作家，文字朴实、生动、具体。",
}
# Each essay draws one, so that samples differ in more than their wording.
_KINDS = {
    "en": (
        "a personal essay about a day that taught you something about",
        "a first-person essay about a memory of",
        "a reflective essay, in the first person, on",
        "a personal essay about someone you knew, and",
        "a personal essay that opens with a scene, about",
        "a first-person essay on how you changed your mind about",
    ),
    "zh": ("记叙文", "议论文", "散文"),
}


def request_for(
    topics: Sequence[str], concepts: Sequence[str], words: int, language: Language, draw: int
) -> tuple[str, str]:
    """The system's words and the user's."""
    kind = _KINDS[language][draw % len(_KINDS[language])]
    if language == "zh":
        hint = f"可以联系{'、'.join(concepts)}。" if concepts else ""
        size = round(1.8 * words, -1)  # characters, with the punctuation
        user = f"请以{'、'.join(topics)}为话题，写一篇约{size:.0f}字的{kind}。{hint}只写正文。"
    else:
        hint = f" You might bring in {_listed(concepts)}." if concepts else ""
        user = f"In about {words} words, write {kind} {_listed(topics)}.{hint}"
    return _SYSTEM[language], user


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
