"""What the model is asked."""

from collections.abc import Sequence

from prosefold.write.language import Language

_SYSTEM = {
    "en": "You are a gifted essayist. You write in plain, vivid, concrete prose.",
    "zh": "你是一位散文作家，文字朴实、生动、具体。",
}
# Each essay draws one, so that samples differ in more than their wording.
_KINDS = {
    "en": ("a personal essay", "a reflective essay", "a narrative essay"),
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
        user = f"Write {kind} of about {words} words about {_listed(topics)}.{hint}"
    return _SYSTEM[language], user


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
