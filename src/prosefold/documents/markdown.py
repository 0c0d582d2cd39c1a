"""Markdown, as CommonMark with GitHub's tables."""

import re
from collections.abc import Iterator, Sequence
from html import unescape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from prosefold.documents.document import Document
from prosefold.documents.source import Source
from prosefold.documents.structure import Piece, assemble, table_row

_FRONT_MATTER = re.compile(
    r"\A\s*(?:---|\+\+\+)[ \t]*\n\s*[\w\"#-]+ ?[:= ].*?\n(?:---|\+\+\+|\.\.\.)[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
# Extensions that CommonMark would leave in the text: footnotes, admonitions and templates' tags.
_EXTENSIONS = re.compile(
    r"^\[\^[^\]\s]{1,40}\]:.*(?:\n {2,}\S.*)*|\[\^[^\]\s]{1,40}\]|^(?::::|!!!).*"
    r"|\[![A-Z]{3,9}\]|\{[%#][^{}\n]{0,200}\}|\{\{[<%][^{}\n]{0,200}\}\}",
    re.MULTILINE,
)
_HTML_PARAGRAPH = re.compile(r"<(p|h[1-6])\b[^<>]*>((?:[^<]|<(?!/?(?:p|h\d)\b))*+)", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def read_markdown(source: Source) -> Document:
    text = source.text().replace("\xa0", " ")  # macOS types one after "#"
    source.check_characters(len(text))
    return assemble(_pieces(_PARSER.parse(_EXTENSIONS.sub("", _FRONT_MATTER.sub("", text)))))


def _pieces(tokens: Sequence[Token]) -> Iterator[Piece]:
    within: list[str] = []
    cells: list[str] = []
    for token in tokens:
        if token.nesting == 1:
            within.append(token.tag)
        elif token.nesting == -1:
            if within.pop() == "tr":
                yield from table_row(cells)
                cells = []
        elif token.type in ("fence", "code_block") or token.content.startswith("$$"):
            yield "code", token.content
        elif token.type == "html_block" and not token.content.lstrip().startswith("<!--"):
            for tag, content in _HTML_PARAGRAPH.findall(token.content):
                yield "paragraph" if tag in "pP" else "heading", unescape(_TAG.sub("", content))
        elif token.type == "inline":
            text, unlinked = _text(token.children or [])
            if "tr" in within:
                cells.append(text)
            elif within[-1].startswith("h"):
                yield "heading", text
            elif not any(map(str.isalpha, unlinked)):  # navigation, or badges
                yield "aside", text
            else:
                yield "item" if "li" in within else "paragraph", text


def _text(tokens: Sequence[Token]) -> tuple[str, str]:
    """What a reader sees, less what is struck out; and the part of it that is no link."""
    parts, within = [], {"a": 0, "s": 0}
    for token in tokens:
        if token.tag in within:
            within[token.tag] += token.nesting
        elif token.type in ("text", "code_inline") and not within["s"]:
            parts.append((token.content, within["a"]))
        elif token.type.endswith("break") or token.content.lower().startswith("<br"):
            parts.append((" ", 0))
    return "".join(text for text, _ in parts), "".join(text for text, link in parts if not link)
