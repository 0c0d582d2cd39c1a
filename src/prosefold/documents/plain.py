"""Plain text to blocks, by what its lines look like."""

import re

from prosefold.documents.document import Block, Document, Kind
from prosefold.text.lines import LIST_MARK, SPEAKER, paragraphs

_FINISHED = re.compile(r"[.!?…。！？।؟۔][\s\"'”’»«`)\]」]*(?:\[[\w ]{1,20}\])*[\d¹²³⁰⁴-⁹]{0,2}$")
_HEADING_CHARACTERS = 100
_TABLE = re.compile(r"\|.*\||\S\t+\S.*\t|\S {3,}\S.* {3,}\S")
_CONTENTS = re.compile(r"(?:\. ?){4}\s*[\divx]+$")
_ASIDE = re.compile(
    r"(?:(?:fig(?:ure)?|table|chart|exhibit|listing)\.? ?\d[\d.]*(?:[:.—–]| (?-i:[A-Z]))"
    r"|(?:photos?|image|picture|video|source|credit|read(?: more)?|related|see also|more|watch"
    r"|opinion|editor's note|keywords|from|to|cc|subject|sent|date) ?:"
    r"|copyright|©|all rights reserved|\[\d+\] |(?:https?://|www\.)\S+$|>)",
    re.IGNORECASE,
)
_REFERENCES = re.compile(
    r"[\d. ]*(?:references|bibliography|works cited|further reading|external links):?$",
    re.IGNORECASE,
)
_CITATION = re.compile(r"\b(?:1[6-9]|20)\d\d\b|https?://")


def read_plain(text: str) -> Document:
    """The document's text is `text` itself, so that spans point into what the user gave."""
    blocks: list[Block] = []
    fenced = in_references = False
    for start, end in paragraphs(text):
        paragraph = text[start:end]
        mark = LIST_MARK.match(paragraph)
        kind = "code" if fenced else _kind(paragraph, bool(mark))
        fenced ^= paragraph.count("```") % 2 == 1
        if in_references and (kind == "item" or _CITATION.search(paragraph)):
            kind = "aside"
        elif kind == "heading" or in_references:
            in_references = _REFERENCES.match(paragraph.lstrip("#")) is not None
        blocks.append(Block(start + (mark.end() if mark else 0), end, kind))
    return Document(text, tuple(blocks))


def _kind(paragraph: str, marked: bool) -> Kind:
    opening, ending = paragraph[:200], paragraph[-40:]
    if opening.startswith("```"):
        return "code"
    if _CONTENTS.search(ending) or (len(paragraph) < 600 and _ASIDE.match(opening)):
        return "aside"
    if opening.startswith("# ") or opening.startswith("##"):
        return "heading"
    if _FINISHED.search(ending):
        return "item" if marked else "paragraph"
    if _TABLE.search(opening):
        return "table"
    short = len(paragraph.encode()) <= _HEADING_CHARACTERS
    if marked:
        numbered_heading = opening[0].isdigit() and short and len(paragraph.split()) < 6
        return "heading" if numbered_heading else "item"
    return "heading" if short and not SPEAKER.match(opening) else "paragraph"
