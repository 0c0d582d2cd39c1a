"""A saved web page: its article, without navigation or comments."""

from collections.abc import Iterator
from typing import Any

import trafilatura

from prosefold.documents.document import Document, Kind
from prosefold.documents.source import Source
from prosefold.documents.structure import SUPERSCRIPTS, Piece, assemble, table_row, tidy
from prosefold.support.errors import UserError

_UNSEEN = (
    "//sup[.//a] | //a[sup][not(normalize-space(text()))] | //del | //s | //figcaption | //nav"
)
_BLOCKS = {"head", "p", "list", "item", "quote", "table", "row", "div"}


def read_web_page(source: Source) -> Document:
    text = source.text()
    page = trafilatura.load_html(text if "<html" in text.lower() else f"<html>{text}</html>")
    if page is None:
        raise source.damaged("web page")
    for element in page.xpath(_UNSEEN):
        element.drop_tree()
    for element in page.iter("sup"):
        element.text = (element.text or "").translate(SUPERSCRIPTS)
    titles = [title for h1 in page.iter("h1") if (title := tidy(h1.text_content()))]
    article: Any = trafilatura.bare_extraction(page, include_comments=False)
    if article is None:
        raise UserError(
            f"{source.name} has no article; if a script fills the page, print it to PDF instead"
        )
    pieces = list(_pieces(article.body, "paragraph"))
    if len(titles) == 1 and not any(tidy(text) == titles[0] for _, text in pieces):
        pieces.insert(0, ("heading", titles[0]))
    return assemble(("heading" if tidy(text) in titles else kind, text) for kind, text in pieces)


def _pieces(element: Any, kind: Kind) -> Iterator[Piece]:
    """`element` is of trafilatura's own small XML."""
    if element.tag == "row":
        cells = [[text for _, text in _pieces(cell, kind)] for cell in element]
        yield from table_row(["\n".join(map(tidy, texts)) for texts in cells])
        return
    kinds: dict[str, Kind] = {"head": "heading", "item": "item", "code": "code"}
    kind, text = kinds.get(element.tag, kind), element.text or ""
    for child in element:
        alone = not text.strip() and not (child.tail or "").strip()
        if child.tag in _BLOCKS or (child.tag == "code" and alone):
            yield kind, text
            yield from _pieces(child, kind)
            text = ""
        elif child.tag == "lb" and kind != "code" and not (child.tail or "").lstrip()[:1].islower():
            yield kind, text
            text = ""
        else:
            text += "\n" if child.tag == "lb" else "".join(child.itertext())
        text += child.tail or ""
    yield kind, text
