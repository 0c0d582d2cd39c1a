"""The most that prosefold accepts. docs/data.md lists these."""

from prosefold.support.errors import UserError

MOST_CHARACTERS = 5_000_000  # of one article or cell: several long books
MOST_ARTICLE_BYTES = 4 * MOST_CHARACTERS
MOST_LINE_CHARACTERS = 8 * MOST_CHARACTERS  # a row, with its escapes
MOST_WHOLE_BYTES = 256 << 20  # of a file that must be read whole, once it is decompressed
MOST_EXPANSION = 200  # text compresses about fivefold, so a file that grows more is no corpus
MOST_EMPTY_ROWS = 10_000  # one after another, within a sheet's table
MOST_FILE_BYTES = 512 << 20  # of a PDF, Word or RTF file, whose pictures are not read
MOST_MAIL_BYTES = 100 << 20  # with its attachments; mail servers take less
MOST_PAGES = 5_000
MOST_WORD_XML_BYTES = MOST_PDF_STREAM_BYTES = 64 << 20  # unpacked, and without pictures
MOST_TOPICS, MOST_TOPIC_CHARACTERS = 50, 200
MOST_SAMPLES, MOST_WORDS, MOST_BEAM = 1000, 1000, 64
MOST_BODY_BYTES, MOST_WAITING = 2_000_000, 128  # of the server's requests


def check_options(
    words: int | None = None,
    beam: int | None = None,
    samples: int | None = None,
    sentences: int | None = None,
) -> None:
    given = {
        "words": (words, MOST_WORDS),
        "sentences": (sentences, MOST_WORDS),
        "beam": (beam, MOST_BEAM),
        "samples": (samples, MOST_SAMPLES),
    }
    for name, (value, most) in given.items():
        if value is not None and not 1 <= value <= most:
            raise UserError(f"{name} must be from 1 to {most}, not {value}")
