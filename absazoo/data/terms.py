"""Where in a text a term stands."""

import re
import unicodedata

import regex

from absazoo.data.cells import as_name
from absazoo.data.problems import quoted
from absazoo.data.records import Span
from absazoo.data.words import split_words
from absazoo.errors import UserError

_APOSTROPHES = "'\u2019"
# "tea" is in "teas", but not in "team". Other scripts join endings and particles freely.
_OTHER_WORD = regex.compile(r"(?<=\p{Latin})(?!e?s\b)\p{Latin}", regex.IGNORECASE)


def find_term(text: str, term: str) -> list[Span]:
    """Each occurrence as whole words, in any case; failing that, with an ending such as -s."""
    found = [match.span() for match in re.finditer(_pattern(term), text, re.IGNORECASE)]
    if not found:
        return []
    words = split_words(text)
    starts, ends = {start for start, _ in words}, {end for _, end in words}
    for index, character in enumerate(text):  # "waiter's" and "l'eau" are one word each
        if character in _APOSTROPHES:
            starts.add(index + 1)
            ends.add(index)
    found = [span for span in found if span[0] in starts and span[0] < span[1]]
    return [span for span in found if span[1] in ends] or [
        span for span in found if not _OTHER_WORD.match(text, span[1])
    ]


def only_span(text: str, term: str) -> Span:
    """The span of a term that was given without offsets."""
    _require_a_word(term)
    found = find_term(text, term)
    if not found:
        raise UserError(
            f"the term {quoted(term)} is not in the text. Spell it as the text does, "
            "or use --task category if the aspects are categories."
        )
    if len(found) > 1:
        raise UserError(
            f"the term {quoted(term)} occurs {len(found)} times ({_listed(found)}). "
            "Give the offsets of the one that is meant in the columns start and end."
        )
    return found[0]


def checked_span(text: str, term: str, start: int, end: int) -> Span:
    """The span that the offsets give, if it selects the term."""
    _require_a_word(term)
    # Saving a file on Windows may have lengthened the line breaks since they were counted.
    for left, right in ((start, end), (_with_crlf(text, start), _with_crlf(text, end))):
        if 0 <= left < right <= len(text) and _key(text[left:right]) == _key(term):
            return left, right
    found = find_term(text, term)
    raise UserError(
        f"the offsets {start}-{end} select {quoted(text[max(start, 0) : max(end, 0)])}, not the "
        f"term {quoted(term)}, which is {f'at {_listed(found)}' if found else 'not in the text'}. "
        "Count characters from 0, with the end one past the last."
    )


def _pattern(term: str) -> str:
    forms = dict.fromkeys(unicodedata.normalize(form, term) for form in ("NFC", "NFD"))
    pattern = "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)
    return re.sub(f"[{_APOSTROPHES}]", f"[{_APOSTROPHES}]", f"{re.escape(term.strip())}|{pattern}")


def _key(term: str) -> str:
    return as_name(term).casefold().replace("\u2019", "'")


def _with_crlf(text: str, offset: int) -> int:
    for line_break in re.finditer("\r\n", text):
        offset += line_break.start() < offset
    return offset


def _require_a_word(term: str) -> None:
    if not split_words(term):
        raise UserError(f"the term {quoted(term)} holds no word. Write the term, or clear the row.")


def _listed(spans: list[Span]) -> str:
    return ", ".join(f"{start}-{end}" for start, end in spans[:5])
