"""A saved mail: what its sender wrote, without quoted replies or a signature."""

import email
import email.policy
import re
from email.message import MIMEPart
from typing import cast

from prosefold.documents.document import Document
from prosefold.documents.plain import read_plain
from prosefold.documents.source import Source
from prosefold.documents.structure import Piece, assemble
from prosefold.support.errors import UserError
from prosefold.support.limits import MOST_MAIL_BYTES
from prosefold.support.notes import some_of

_LINES = re.IGNORECASE | re.MULTILINE
# Spaces that mail allows at a line's end, but that keep `email` from decoding the body.
_PADDING = re.compile(rb"(=|^content-transfer-encoding: ?[\w-]+)[ \t]+$", _LINES)
_QUOTED = re.compile(r"^[ \t]*>.*", _LINES)
_WROTE = re.compile(
    r"^(?:on|am|le|el|op|il|在)\b.{0,200}\d.{0,200}?\n?.{0,200}?"
    r"(?:wrote|schrieb|a écrit|escribió|schreef|ha scritto|写道).{0,100}[:：][ \t]*$",
    _LINES,
)
# Below these lies an earlier mail, with no marks on its lines.
_EARLIER = re.compile(
    r"^(?:[-_ ]{2,40}(?:original|forwarded|ursprüngliche) (?:message|nachricht).*\n+"
    r"|begin forwarded message:\s*\n"
    r"|\*?(?:from|von|de) ?:.*\n(?=\*?(?:sent|date|to|subject|gesendet|envoyé) ?:))(?:.+\n)*",
    _LINES,
)
_SIGNATURE = re.compile(r"^(?:-- *|sent from my .{0,40}|get outlook for .{0,60})$", _LINES)
_FAREWELL = re.compile(
    r"^(?:(?:with )?(?:best|kind|warm|many|warmest) )?(?:regards|wishes|best|cheers|thanks"
    r"|thank you|sincerely|yours(?: \w+)?|all the best|mit freundlichen grüßen|cordialement)"
    r"[,.!]?[ \t]*\n\s*(?=.{1,60}(?<![.?!:])$)",  # a name follows
    _LINES,
)
_DISCLAIMER = re.compile(
    r"(?:this (?:e-?mail|message|communication)|confidentiality notice).{0,300}"
    r"(?:intended (?:recipient|only|solely)|privileged)|you(?: are|'re) receiving this|unsubscribe",
    re.IGNORECASE | re.DOTALL,
)
_HTML_UNSEEN = (
    "//head | //style | //script | //del | //*[@id='Signature']"
    " | //*[contains(@class, 'gmail_signature') or contains(@class, 'moz-signature')]"
)
_HTML_QUOTED = "//blockquote[@type='cite' or contains(@class, 'gmail_quote')]"
_HTML_BLOCKS = ("p", "div", "li", "tr", "blockquote", "hr", "h1", "h2", "h3", "h4", "pre")


def read_mail(source: Source) -> Document:
    source.check_bytes(MOST_MAIL_BYTES)
    data = source.data.removeprefix(b"\xef\xbb\xbf").lstrip()
    data = _PADDING.sub(rb"\1", data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    try:
        message = email.message_from_bytes(data, policy=email.policy.default)
        subject, body = str(message["subject"] or ""), message.get_body(("plain", "html"))
        attached = [name for part in message.walk() if (name := part.get_filename())]
    except (ValueError, LookupError, AttributeError, RecursionError) as error:
        raise source.damaged("mail") from error
    if body is None:
        raise UserError(f"{source.name} has no readable body; save its attachments, and give those")
    if attached:
        source.notes.append(f"attachments are not read: {some_of(attached)}")
    forwarded = subject.lower().startswith(("fw:", "fwd:", "wg:", "tr:"))
    text = _body_text(body, source)
    text = _html_text(text, forwarded) if body.get_content_subtype() == "html" else text
    source.check_characters(len(text))
    if forwarded:  # the mail below is what matters
        text = re.sub(r"(?m)^> ?", "", text)
    mails = _EARLIER.split(text)[: 2 if forwarded else 1]
    own = read_plain("\n\n".join(map(_own_words, mails)))
    pieces: list[Piece] = [(kind, own.text[start:end]) for start, end, kind in own.blocks]
    pieces = [piece for piece in pieces if not _DISCLAIMER.match(piece[1])]
    repeated = pieces and pieces[0][1].strip() == subject
    return assemble(pieces if repeated else [("heading", subject), *pieces])


def _body_text(body: MIMEPart, source: Source) -> str:
    data = cast(bytes, body.get_payload(decode=True))
    try:
        text = data.decode(body.get_content_charset() or "ascii").replace("\r\n", "\n")
    except LookupError, ValueError:  # it declares no charset, or a wrong one
        text = Source(data, source.name, source.notes).text()
    if str(body.get_param("format")).lower() == "flowed":
        joint = "" if str(body.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?<!^--) \n(?![>\n])", joint, text, flags=re.MULTILINE)
    return text


def _html_text(html: str, keeps_quotes: bool) -> str:
    """All of its text: a mail is too short, and has too little around it, to extract from."""
    from lxml import html as parsing

    parser = parsing.HTMLParser(encoding="utf-8", remove_comments=True)
    page = parsing.document_fromstring(f"<html>{html}".encode(errors="replace"), parser)
    for element in page.xpath(_HTML_UNSEEN + f" | {_HTML_QUOTED}" * (not keeps_quotes)):
        element.drop_tree()
    for element in page.iter():
        gap = "\n\n" if element.tag in _HTML_BLOCKS else "\n" if element.tag == "br" else ""
        opening = "\n\n- " if element.tag == "li" else gap * (element.tag != "br")
        element.text = opening + re.sub(r"\s+", " ", element.text or "")
        element.tail = (gap or " " * (element.tag == "td")) + re.sub(
            r"\s+", " ", element.tail or ""
        )
    return "\n".join(map(str.strip, page.text_content().split("\n")))


def _own_words(mail: str) -> str:
    first, *replies = _WROTE.split(mail)
    answered = [part for part in replies if _QUOTED.search(part)]  # the quote's end is known
    text = _QUOTED.sub("", "\n\n".join([first, *answered]))
    text = _SIGNATURE.split(text, maxsplit=1)[0]
    farewells = [found.start() for found in _FAREWELL.finditer(text)]
    return text[: farewells[-1]] if farewells and text[: farewells[-1]].strip() else text
