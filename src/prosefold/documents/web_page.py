"""A saved web page: its article, without navigation or comments."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from prosefold.documents.document import PROSE, Document, Kind
from prosefold.documents.source import Source
from prosefold.documents.structure import SUPERSCRIPTS, Piece, assemble, table_row, tidy
from prosefold.support.errors import UserError

with warnings.catch_warnings():  # about proxies, which only its downloader would use
    warnings.filterwarnings("ignore", "SOCKS support")
    import trafilatura

_UNSEEN = (
    "//sup[.//a] | //a[sup][not(normalize-space(text()))] | //del | //s | //figcaption | //nav"
)
_BLOCKS = {"head", "p", "list", "item", "quote", "table", "row", "div"}
# The site speaking to its visitor, within the article.
_APPEAL = re.compile(
    r"^(?:subscribe|sign up|(?:follow|like) (?:us|.{1,60} (?:on|at))|filed under|share (?:this|on)"
    r"|(?:last )?updated(?::| at| on)|additional reporting|if you (?:enjoyed|liked|buy))\b"
    r"|\bclick(?:ing)? here|\bour (?:\w+ ){0,2}newsletters?\b|\b(?:to|in) your inbox\b"
    r"|\bfollow (?:her|him|them|us) on\b|\b(?:may|can) be reached at\b",
    re.IGNORECASE,
)
_LONGEST_APPEAL, _LINK_LABEL = 300, 16  # characters; a label is such as "See also:"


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
    links = {tidy(link.text_content()) for link in page.iter("a")}
    article: Any = trafilatura.bare_extraction(page, include_comments=False)
    if article is None:
        raise UserError(
            f"{source.name} has no article; if a script fills the page, print it to PDF instead"
        )
    pieces = list(_pieces(article.body, "paragraph"))
    if len(titles) == 1 and not any(tidy(text) == titles[0] for _, text in pieces):
        pieces.insert(0, ("heading", titles[0]))
    return assemble((_kind(kind, tidy(text), titles, links), text) for kind, text in pieces)


def _kind(marked: Kind, text: str, titles: list[str], links: set[str]) -> Kind:
    """What is hardly more than a link leads to another article."""
    if text in titles:
        return "heading"
    if marked not in PROSE or len(text) > _LONGEST_APPEAL:
        return marked
    label, _, rest = text.partition(": ")
    is_link = text in links or (len(label) < _LINK_LABEL and rest and rest in links)
    return "aside" if is_link or _APPEAL.search(text) else marked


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
