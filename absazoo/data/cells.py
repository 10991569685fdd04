"""What a cell says, whichever type the file or the data frame gave it."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from absazoo.data import limits
from absazoo.errors import UserError

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can hold one; no tokenizer takes it
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))
_NUMBER = re.compile(r"[+-]?\d{1,15}(\.\d+|,\d\d?)?(e[+-]?\d\d?)?")


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if cell.isascii() else _HALF_A_CHARACTER.sub("\ufffd", cell)
    if cell is None or cell != cell:  # NaN is how a data frame says "empty"
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def is_blank(cell: Any) -> bool:
    return not (cell if isinstance(cell, str) else as_text(cell)).strip()


def as_review(cell: Any) -> str:
    if isinstance(cell, list | dict):
        raise UserError("the text is a list or an object. Give each text a row of its own.")
    text = as_text(cell)
    if len(text) > limits.TEXT_CHARACTERS:
        raise UserError(
            f"the text has {len(text):,} characters, and the limit is "
            f"{limits.TEXT_CHARACTERS:,}. Split it over several rows."
        )
    return text


def as_name(cell: Any) -> str:
    """The text without stray spaces."""
    return _name(as_text(cell))


def as_label(cell: Any) -> str:
    """`Positive.` is `positive`, and `+1` and `1.0` are `1`."""
    return _label(as_text(cell))


@lru_cache(maxsize=1024)
def _name(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


@lru_cache(maxsize=1024)
def _label(text: str) -> str:
    label = unicodedata.normalize("NFKC", _name(text)).lower().replace("\u2212", "-").rstrip(". ")
    return as_text(float(label.replace(",", "."))) if _NUMBER.fullmatch(label) else label
