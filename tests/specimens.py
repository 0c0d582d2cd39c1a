"""Documents in each format, made on the spot."""

import io
import textwrap
import zlib
from email.message import EmailMessage
from html import escape

import docx
from toys import ARTICLE

TITLE, *PARAGRAPHS = ARTICLE.strip().split("\n\n")


def pdf_of(streams, trailer=b""):
    """A page for each stream of drawing commands."""
    kids = b" ".join(b"%d 0 R" % (4 + 2 * number) for number in range(len(streams)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]/MediaBox[0 0 612 792]>>" % (len(streams), kids),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for stream in map(zlib.compress, streams):
        objects += [
            b"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
            % (len(objects) + 2),
            b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream),
        ]
    file, places = bytearray(b"%PDF-1.4\n"), []
    for number, content in enumerate(objects, 1):
        places.append(b"%010d 00000 n \n" % len(file))
        file += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    table = b"xref\n0 %d\n0000000000 65535 f \n%s" % (size, b"".join(places))
    ending = b"trailer<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF" % (
        size,
        trailer,
        len(file),
    )
    return bytes(file + table + ending)


def drawn(text, y, x=72, size=11):
    return b"BT/F %d Tf %d %d Td<%s>Tj ET\n" % (size, x, y, text.encode("cp1252").hex().encode())


def pdf(title, paragraphs, rows=9, columns=1):
    """With a running head and page numbers, and sentences that run over the pages' ends."""
    lines = [(title, 16), ("", 11)]
    for paragraph in paragraphs:
        lines += [(line, 11) for line in [*textwrap.wrap(paragraph, 80 // columns), ""]]
    pages = []
    for start in range(0, len(lines), rows * columns):
        page = drawn("The Island Review is published every week.", 760, size=9)
        for place, (text, size) in enumerate(lines[start : start + rows * columns]):
            page += drawn(text, 700 - 14 * (place % rows), 72 + 250 * (place // rows), size)
        pages.append(page + drawn(str(len(pages) + 1), 40, 300))
    return pdf_of(pages)


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word(title, paragraphs):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "The Island Review is published every week."
    document.add_heading(title)
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return saved(document)


def web_page(title, paragraphs, within=""):
    body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    return (
        "<!DOCTYPE html><html><head><script>track('The visitor is here.')</script></head><body>"
        "<nav><a href='/'>Go to the front page.</a></nav>"
        f"<article><h1>{title}</h1>{body}{within}</article>"
        "<footer>All of this belongs to the Island Review.</footer></body></html>"
    ).encode()


def markdown(title, paragraphs):
    linked = (p.replace("Port Elling", "[Port **Elling**](https://a.example)") for p in paragraphs)
    return "\n\n".join(["---\ndraft: It is not.\n---", f"# {title}", *linked]).encode()


def rtf(title, paragraphs):
    body = "\\par\n".join([f"{{\\b {title}}}", *paragraphs])
    return ("{\\rtf1\\ansi{\\fonttbl\\f0 Times;}{\\header It is a head.}" + body + "}").encode()


def message(subject, body, subtype="plain"):
    made = EmailMessage()
    made["From"], made["Subject"] = "Ada <ada@a.example>", subject
    made.set_content(body, subtype)
    return made


def mail(title, paragraphs):
    ending = "On 2 May 2024, Bo wrote:\n> Is there any news?\n\n-- \nAda works for the Review."
    return bytes(message(title, "\n\n".join([*paragraphs, ending])))


def plain(title, paragraphs):
    return "\n\n".join([title, *paragraphs]).encode()


MAKERS = {
    "pdf": pdf, "docx": word, "html": web_page, "md": markdown, "rtf": rtf, "eml": mail,
    "txt": plain,
}  # fmt: skip
