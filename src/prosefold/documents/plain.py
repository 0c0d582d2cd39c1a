"""Plain text to blocks."""

import re

from prosefold.documents.document import Block, Document


def read_plain(text: str) -> Document:
    """The document's text is `text` itself, so that spans point into what the user gave."""
    found = re.finditer(r"\S.*(?:\n.*\S.*)*", text)
    return Document(text, tuple(Block(*block.span(), "paragraph") for block in found))
