"""From the words that were kept to a Summary, spelled and spaced as the document has them."""

import re
from collections.abc import Iterable, Iterator, Sequence

from prosefold.documents.structure import INVISIBLE
from prosefold.summarize.reading import Reading
from prosefold.summarize.summary import Phrase, Summary
from prosefold.text.words import Words

_BROKEN_WORD = re.compile(r"\b([^\W\d_]+)[-\u00ad\ufffe][^\S\n]*\n\s*([^\W\d_]+)")
_NO_SENTENCES = "this text has no sentences, so the summary quotes stretches of it, marked with …"


def quote(
    reading: Reading, sentences: Iterable[tuple[int, Sequence[int]]], words: int | None
) -> Summary:
    """One line for each sentence's number and kept words. `words` is the most asked for."""
    text, counted, stretched = "", 0, False
    phrases: list[Phrase] = []
    for number, kept in sentences:
        speaker, sentence = reading.speaker(number), reading.sentences[number]
        kept = [*speaker, *(index for index in kept if index >= speaker.stop)]
        counted += reading.counted[kept].sum()
        whole = reading.words.span(sentence.start, sentence.stop)
        is_stretch = number in reading.stretches
        stretched |= is_stretch
        text += "\n" * bool(text) + "… " * (is_stretch and not reading.opens_block(number))
        for order, run in enumerate(_runs(kept)):
            phrase = spelled(reading.words, run)
            opens = run.start == kept[min(len(speaker), len(kept) - 1)] > sentence.start
            if (
                opens
                and (reading.capitals[sentence.start] or speaker)
                and phrase.partition(" ")[0].islower()
            ):
                phrase = phrase[0].upper() + phrase[1:]
            text += " " * bool(order and _is_spaced(reading, run.start))
            span = len(text), len(text) + len(phrase)
            source = reading.words.span(run.start, run.stop)
            phrases.append(Phrase(phrase, span, source, sentence=whole))
            text += phrase
        text += " …" * is_stretch
    notes = [_NO_SENTENCES] * stretched
    if words and counted > words:
        notes.append(f"no sentence fits in {words} words with its meaning whole, so this is over")
    return Summary(text, tuple(phrases), tuple(notes))


def spelled(words: Words, run: range) -> str:
    """On one line, without control codes, and with words whole that a line's end broke."""
    text = words.text[slice(*words.span(run.start, run.stop))]
    if "\n" in text:
        text = _BROKEN_WORD.sub(lambda parts: _mended(words.text, *parts.groups()), text)
    return " ".join((text if text.isprintable() else INVISIBLE.sub("", text)).split())


def _mended(document: str, first: str, second: str) -> str:
    """The hyphen stays in a compound: "well-known", but "engineers"."""
    from simplemma import is_known  # loads a dictionary, which few texts need

    whole, compound = first + second, f"{first}-{second}"
    if whole in document:
        return whole
    if compound in document or not second.islower():
        return compound
    two_words = all(len(part) > 2 and is_known(part, "en") for part in (first, second))
    is_compound = is_known(compound, "en") or (two_words and not is_known(whole, "en"))
    return compound if is_compound else whole


def _runs(kept: Sequence[int]) -> Iterator[range]:
    first = kept[0]
    for index, following in zip(kept, [*kept[1:], -1], strict=True):
        if following != index + 1:
            yield range(first, index + 1)
            first = following


def _is_spaced(reading: Reading, index: int) -> bool:
    """After a cut. A word may have had no space of its own, beside a dash."""
    return bool(reading.words.gap(index) or (reading.counted[index] and reading.is_english))
