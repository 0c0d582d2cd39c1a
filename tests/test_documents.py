"""Each format to a document's blocks."""

import io
import pickle
import random
import socket
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from specimens import MAKERS, PARAGRAPHS, TITLE, drawn, message, pdf, pdf_of, saved, web_page

from prosefold import UserError
from prosefold.documents import pdf as pdf_reader
from prosefold.documents import source
from prosefold.documents.document import PROSE
from prosefold.documents.reading import read_document
from prosefold.support.limits import MOST_PDF_STREAM_BYTES, MOST_WORD_XML_BYTES

WORD_NAMES = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def prose(data, name):
    document = read_document(data if isinstance(data, bytes) else data.encode(), name)
    return [document.text[start:end] for start, end, kind in document.blocks if kind in PROSE]


def lines_drawn(*lines):
    return pdf_of([b"".join(drawn(line, 700 - 14 * row) for row, line in enumerate(lines))])


@pytest.mark.parametrize("ending", MAKERS)
def test_each_format_gives_the_article_and_nothing_else(ending, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", None)
    data = MAKERS[ending](TITLE, PARAGRAPHS)
    assert read_document(data, f"a.{ending}").text.strip() == "\n\n".join([TITLE, *PARAGRAPHS])
    assert prose(data, f"a.{ending.upper()}")[-len(PARAGRAPHS) :] == PARAGRAPHS


@pytest.mark.parametrize("ending", ["pdf", "docx", "html", "rtf"])
def test_first_bytes_outrank_a_name(ending):
    document = read_document(MAKERS[ending](TITLE, PARAGRAPHS), "download.txt")
    assert document.text.endswith(PARAGRAPHS[-1])
    assert pickle.loads(pickle.dumps(document)) == document


@pytest.mark.parametrize("rows", [7, 8, 11, 13])
@pytest.mark.parametrize("columns", [1, 2])
def test_sentences_run_over_columns_and_pages(rows, columns):
    text = " ".join(prose(pdf(TITLE, PARAGRAPHS, rows, columns), "a.pdf"))
    assert text == " ".join(PARAGRAPHS)


def test_each_word_of_a_pdf_knows_its_page():
    pages = [drawn("The first page ends in the middle of a sentence about alpha and", 700), b""]
    pages += [drawn("goes on with beta on the third.", 700), drawn("Gamma is on the fourth.", 700)]
    document = read_document(pdf_of(pages), "a.pdf")
    found = [document.page_at(document.text.index(word)) for word in ("and", "goes", "Gamma")]
    assert found == [1, 3, 4] and "and goes" in document.text
    assert document.notes == ("1 of 4 pages have no text, and may be scans",)


def test_a_line_end_hyphen_goes_unless_it_belongs():
    data = lines_drawn(
        "The work on the long harbor wall was done by the town's own engi-",
        "neers, after a nine-year wait for money, and then yet another nine-",
        "year wait for permission.",
    )
    (text,) = prose(data, "a.pdf")
    assert "own engineers, after" in text and "another nine-year wait" in text


def test_a_reference_list_and_a_table_of_contents_are_no_prose():
    others = ["References", "Smith, J. (2019). Tides and the islands that live by them. Oxford."]
    page = drawn("The harbor is closed. . . . . . . . . . . 4", 740) + drawn(PARAGRAPHS[-1], 700)
    page += drawn(others[0], 660, size=16) + drawn(others[1], 630)
    assert prose(pdf_of([page]), "a.pdf") == PARAGRAPHS[-1:]


def test_word_as_its_reader_sees_it():
    document = docx.Document()
    document.add_paragraph("Figure 1 shows a boat.", "Caption")
    document.add_table(1, 2).cell(0, 0).text = "A cell is here."
    document.add_paragraph("Boats must be moored.", "List Bullet")
    paragraph = document.add_paragraph("The vote ")
    for xml in (
        f"<w:del {WORD_NAMES}><w:r><w:delText>failed</w:delText></w:r></w:del>",
        f"<w:ins {WORD_NAMES}><w:r><w:t>passed.</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(xml))
    paragraph.add_run("12").font.superscript = True
    paragraph.add_run(" It is hidden.").font.hidden = True
    document.add_paragraph().add_run("print(vote).").font.name = "Consolas"
    assert prose(saved(document), "a.docx") == ["Boats must be moored.", "The vote passed."]


def test_markdown_without_its_code_tables_and_badges():
    text = (
        "[![Build](a.svg)](b) [Go to the docs.](c)\n\nIt is ~~slow~~ `fast`.[^1]\n\n"
        "```\nThis is code.\n```\n\n| It is a cell. |\n|---|\n\n- It is an item.\n\n"
        "<!-- It is hidden. -->\n\n[^1]: It is a note."
    )
    assert prose(text, "a.md") == ["It is fast.", "It is an item."]


def test_authors_notes_and_a_forms_choices_are_no_prose():
    life = "Ada Lane has written about the sea, and about all the boats that sail on it. " * 2
    parts = ["# Authors", life, "# News", *PARAGRAPHS, "Is there a limit?", "- There is no limit"]
    assert prose("\n\n".join(parts), "a.md") == [*PARAGRAPHS, "Is there a limit?"]
    parts = ["# Author", "Ada Lane wrote it.", *PARAGRAPHS]  # and no heading ends that section
    assert prose("\n\n".join(parts), "a.md") == PARAGRAPHS


def test_a_web_page_without_its_teasers_and_appeals():
    within = (
        "<p>See also: <a href='/b'>The ferry will stop running in the winter.</a></p>"
        "<p>Subscribe to the Review for more stories about the island.</p>"
        "<figure><figcaption>The mayor stands on the quay.</figcaption></figure>"
        "<p>The channel covers 40 km<sup>2</sup>.<sup><a href='#1'>[1]</a></sup></p>"
    )
    found = prose(web_page(TITLE, PARAGRAPHS, within), "a.html")
    assert found == [*PARAGRAPHS, "The channel covers 40 km²."]


def test_rtf_escapes_links_and_deletions():
    text = (
        r"{\rtf1\ansi\ansicpg1252 It\'92s {\deleted not }at the "
        r'{\field{\*\fldinst HYPERLINK "https://a.example"}{\fldrslt caf\u233?}}.}'
    )
    assert prose(text, "a.rtf") == ["It’s at the café."]


@pytest.mark.parametrize(
    ("subject", "subtype", "body"),
    [
        ("Re: Ferry", "plain", "It sails.\n\nBest regards,\nAda Lane\nShe runs the port."),
        ("Re: Ferry", "plain", "It sails.\n\nFrom: Bo\nSent: Monday\n\nDoes it sail today?"),
        ("Re: Ferry", "plain", "> Does it sail today?\n\nIt sails.\n\nSent from my phone"),
        ("Fwd: Ferry", "plain", "--- Forwarded message ---\nFrom: Bo\n\nIt sails."),
        ("Re: Ferry", "html", "<p>It sails.</p><blockquote type='cite'>Does it?</blockquote>"),
    ],
)
def test_mail_gives_only_what_its_sender_meant(subject, subtype, body):
    made = message(subject, body, subtype)
    made.add_attachment(b"x", "application", "pdf", filename="times.pdf")
    assert prose(bytes(made), "a.eml") == ["It sails."]
    assert read_document(bytes(made), "a.eml").notes == ("attachments are not read: times.pdf",)


@pytest.mark.parametrize(
    ("ending", "old", "new"),
    [
        ("eml", b"\n", b"\r"),
        ("eml", b"\n", b"\r\n"),
        ("eml", b"=\n", b"=  \n"),
        ("eml", b"quoted-printable\n", b"quoted-printable \n"),
        ("md", b"# ", "#\xa0".encode()),
        ("rtf", b"The old", b"\x1b[32mThe old"),
    ],
)
def test_as_other_programs_save_it(ending, old, new):
    data, name = MAKERS[ending](TITLE, PARAGRAPHS), f"a.{ending}"
    assert old in data and read_document(data.replace(old, new), name) == read_document(data, name)


def test_a_guessed_encoding_is_named_and_can_be_stated():
    data = b"The fare is \xa35."
    assert "--encoding" in read_document(data, "a.txt").notes[0]
    stated = read_document(data, "a.txt", "cp1252")
    assert (stated.text, stated.notes) == ("The fare is £5.", ())


LOCK = b"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>" % (b"o" * 32, b"u" * 32)
OLD_OFFICE = b"\xd0\xcf\x11\xe0" + bytes(99)
REFUSED = {
    "scan.pdf": (pdf_of([b"0 0 99 99 re f"]), "probably a scan"),
    "locked.pdf": (pdf_of([drawn("It is secret.", 700)], LOCK), "locked with a password"),
    "locked.docx": (OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "locked with a password"),
    "cut.pdf": (pdf(TITLE, PARAGRAPHS)[:99], "damaged"),
    "cut.docx": (b"PK\x03\x04word/", "damaged"),
    "old.doc": (OLD_OFFICE, "old .doc format; save it as .docx"),
    "slides.pptx": (b"PK\x03\x04", "save it as PDF"),
    "photo.png": (b"\x89PNG\r\n\x1a\n\0\0\0\r", "no known format"),
    "app.html": (b"<html><body><div id='app'></div></body></html>", "if a script fills the page"),
    "code.md": (b"```\nprint(1)\n```", "no sentences"),
    "empty.pdf": (b"", "empty"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(name):
    data, cause = REFUSED[name]
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        read_document(data, name)


def test_too_many_pages(monkeypatch):
    monkeypatch.setattr(pdf_reader, "MOST_PAGES", 2)
    with pytest.raises(UserError, match="over 2 pages"):
        read_document(pdf(TITLE, PARAGRAPHS), "a.pdf")


@pytest.mark.parametrize("ending", MAKERS)
def test_too_much_text(ending, monkeypatch):
    monkeypatch.setattr(source, "MOST_CHARACTERS", 999)
    with pytest.raises(UserError, match="over 999 characters"):
        read_document(MAKERS[ending](TITLE, PARAGRAPHS), f"a.{ending}")


def test_too_much_once_unpacked():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as word:
        word.writestr("word/document.xml", bytes(MOST_WORD_XML_BYTES + 1))
    for data in (file.getvalue(), pdf_of([b" " * (MOST_PDF_STREAM_BYTES + 1)])):
        with pytest.raises(UserError, match="once it is unpacked"):
            read_document(data, "a")


@pytest.mark.parametrize("ending", MAKERS)
def test_a_damaged_file_is_read_or_refused(ending):
    whole, draw = MAKERS[ending](TITLE, PARAGRAPHS), random.Random(0)
    for _ in range(12):
        start = draw.randrange(len(whole))
        data = whole[:start] + draw.randbytes(3) + whole[start + draw.choice([3, 99, 99_999]) :]
        try:
            document = read_document(data, f"a.{ending}")
        except UserError as error:
            assert f"a.{ending}" in str(error)
        else:
            edges = [0, *(at for block in document.blocks for at in block[:2]), len(document.text)]
            assert edges == sorted(edges)
