"""Which line breaks end a paragraph, and which only wrap a long line."""

import re

# A bullet, or a number such as "2.", "(b)" or "4.1", with the space after it.
LIST_MARK = re.compile(
    r"[^\S\n]*(?:[-*+•‣◦▪●·–](?: \[[ xX]\])?|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]"
    r"|\d{1,2}(?:\.\d{1,2})+\.?(?= [A-Z]))[^\S\n]+(?=\S)"
)
SPEAKER = re.compile(
    r"(?:[\[(]?\d{1,2}:\d\d(?::\d\d)?[\])]? )?[A-Z][\w.'’-]*(?: [\w.'’,()-]+){0,9}:(?=\s)"
)
_LINE = re.compile(r"\S(?:.*\S)?")
_FINISHED = re.compile(r"[.!?:。！？][\"'”’)\]]*$")
_WIDEST_WRAP = 132  # text with longer lines was not wrapped by an editor


def paragraphs(text: str) -> list[tuple[int, int]]:
    """The start and end of each paragraph, heading or list item."""
    lines = [line.span() for line in _LINE.finditer(text)]
    if len(lines) < 2:
        return lines
    widths = sorted(end - start for start, end in lines)
    width = widths[len(widths) * 4 // 5]  # not the widest, which may be a title or an address
    double_spaced = width <= _WIDEST_WRAP and _is_double_spaced(text, lines)
    spans, last_start = [lines[0]], lines[0][0]
    for start, end in lines[1:]:
        before, line = text[last_start : spans[-1][1]], text[start:end]
        finished = _FINISHED.search(before[-6:]) is not None
        if text.count("\n", spans[-1][1], start) > 1:
            goes_on = (
                double_spaced and not finished and (len(before) > width / 2 or line[0].islower())
            )
        else:
            with_next_word = len(before) + 1 + len(line.split(None, 1)[0])
            wrapped = width <= _WIDEST_WRAP and with_next_word > 0.85 * width
            goes_on = wrapped or line[0].islower()
        if goes_on and not _opens_block(
            before, line, finished, text[spans[-1][0] : spans[-1][0] + 12]
        ):
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))
        last_start = start
    return spans


def _is_double_spaced(text: str, lines: list[tuple[int, int]]) -> bool:
    """Whether many lines go on in lower case after a blank one."""
    broken = sum(text[start].islower() and text[start - 2 : start] == "\n\n" for start, _ in lines)
    return 4 * broken > len(lines)


def _opens_block(before: str, line: str, finished: bool, opening: str) -> bool:
    """A wrapped line may start with "12." or a dash by chance, so a mark needs a second sign."""
    if LIST_MARK.match(line):
        return finished or line[0] in "*•‣◦▪●" or LIST_MARK.match(opening) is not None
    if SPEAKER.match(line):
        return finished or SPEAKER.match(before) is not None
    return line[0] in "#|" or before[0] in "#|" or ". . ." in before or "...." in before
