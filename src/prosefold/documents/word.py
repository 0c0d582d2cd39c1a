"""Word's .docx, with tracked changes accepted, and without headers, footers, notes or comments."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from docx.opc.package import OpcPackage

from prosefold.documents.document import Document, Kind
from prosefold.documents.source import Source
from prosefold.documents.structure import (
    FIXED_WIDTH_FONT,
    SUPERSCRIPTS,
    Piece,
    assemble,
    table_row,
)
from prosefold.support.errors import UserError
from prosefold.support.files import check_unpacked
from prosefold.support.limits import MOST_FILE_BYTES, MOST_WORD_XML_BYTES

# A word in a style's name, which Word stores in English.
_STYLE_KINDS: dict[Kind, tuple[str, ...]] = {
    "aside": ("toc", "caption", "bibliography", "index", "author", "date", "figures", "footnote"),
    "heading": ("heading", "title", "subtitle"),
    "code": ("code", "sourcecode", "preformatted", "verbatim", "macro"),
    "item": ("bullet", "number"),
}
_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Text boxes are read apart. Fallback repeats its sibling, for old programs.
_NOT_INLINE = {"del", "moveFrom", "pPr", "drawing", "pict", "object", "Fallback", "rt"}
_FORMULA_PARTS = tuple(
    f"{{*}}{tag}" for tag in ("oMathPara", "f", "sSup", "sSub", "sSubSup", "rad", "nary", "func")
)


def read_word(source: Source) -> Document:
    try:
        check_unpacked(source.data, source.name, 2 * MOST_FILE_BYTES, "split it up")
        parts = zipfile.ZipFile(io.BytesIO(source.data)).infolist()
        markup = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
        if markup > MOST_WORD_XML_BYTES:
            raise UserError(
                f"{source.name} holds over {MOST_WORD_XML_BYTES:,} bytes of text and markup once"
                " it is unpacked; split it up"
            )
        # The package, since docx.Document refuses templates, macro files and Strict Open XML.
        main = _related(OpcPackage.open(io.BytesIO(source.data)), "officeDocument")
        body, styles = _root(main).find("{*}body"), _related(main, "styles")
        kinds = _style_kinds(_root(styles)) if styles else {}
        pieces = list(_pieces(body, kinds))
    except UserError:
        raise
    except Exception as error:  # zipfile, lxml and python-docx have no common base
        raise source.damaged("Word file") from error
    if not any(kind == "paragraph" and text.strip() for kind, text in pieces):
        pieces = [("paragraph" if kind == "code" else kind, text) for kind, text in pieces]  # typed
    return assemble(pieces)


def _related(part: Any, relation: str) -> Any:
    inner = (link for link in part.rels.values() if not link.is_external)
    return next((link.target_part for link in inner if link.reltype.endswith(f"/{relation}")), None)


def _root(part: Any) -> Any:
    from docx.oxml import parse_xml

    return part.element if hasattr(part, "element") else parse_xml(part.blob)


def _style_kinds(styles: Any) -> dict[str, Kind]:
    """By the style's id. One that tells nothing itself is like the one that it is based on."""
    by_id = {_attribute(style, "styleId"): style for style in styles.iterfind("{*}style")}
    kinds: dict[str, Kind] = {}
    for name, style in by_id.items():
        for _ in range(10):
            if style is None or name in kinds:
                break
            words = _attribute(style.find("{*}name")).lower().split()
            told = (kind for kind, marks in _STYLE_KINDS.items() if set(marks) & set(words))
            if kind := next(told, None) or _kind_by_properties(style.find("{*}pPr")):
                kinds[name] = kind
            style = by_id.get(_attribute(style.find("{*}basedOn")))
    return kinds


def _kind_by_properties(properties: Any) -> Kind | None:
    if properties is None:
        return None
    if _attribute(properties.find("{*}outlineLvl")) not in ("", "9"):
        return "heading"
    return "item" if _attribute(properties.find("{*}numPr/{*}numId")) not in ("", "0") else None


def _pieces(parent: Any, styles: dict[str, Kind]) -> Iterator[Piece]:
    for element in parent:
        tag = _tag(element)
        if tag == "p":
            kind = _kind(element, styles)
            yield from ((kind, part) for part in "".join(_texts(element)).split("\n\n"))
            for box in element.iter("{*}txbxContent"):
                if next(box.iterancestors("{*}Fallback", "{*}txbxContent"), None) is None:
                    yield from _pieces(box, styles)
        elif tag == "tr":
            cells = ([text for _, text in _pieces(cell, styles)] for cell in element)
            yield from table_row(list(map("\n".join, cells)))
        elif tag in ("tbl", "tc", "sdt", "sdtContent", "customXml", "ins", "moveTo"):
            yield from _pieces(element, styles)


def _kind(paragraph: Any, styles: dict[str, Kind]) -> Kind:
    properties = paragraph.find("{*}pPr")
    style = _attribute(None if properties is None else properties.find("{*}pStyle"))
    if next(paragraph.iter(*_FORMULA_PARTS), None) is not None:  # as plain text it would be false
        return "aside"
    if kind := styles.get(style) or _kind_by_properties(properties):
        return kind
    fonts = (_attribute(run.find("{*}rPr/{*}rFonts"), "ascii") for run in paragraph.iter("{*}r"))
    return "code" if all(map(FIXED_WIDTH_FONT.search, fonts)) else "paragraph"


def _texts(parent: Any) -> Iterator[str]:
    raised = False
    for element in parent:
        tag = _tag(element)
        if tag == "rPr":
            marks = {_tag(mark): _attribute(mark) for mark in element}
            if any(
                marks.get(m, "0") not in ("0", "false") for m in ("vanish", "strike", "dstrike")
            ):
                return
            raised = marks.get("vertAlign") == "superscript"
        elif tag == "t":
            yield (element.text or "").translate(SUPERSCRIPTS) if raised else element.text or ""
        elif tag in _CHARACTERS:
            yield _CHARACTERS[tag]
        elif tag not in _NOT_INLINE:
            yield from _texts(element)


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Any, name: str = "val") -> str:
    """Strict Open XML has the same names in another namespace."""
    return "" if element is None else element.get(element.tag.rpartition("}")[0] + "}" + name, "")
