"""A file's bytes as lines of text."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from charset_normalizer import from_bytes

from absazoo.data import limits
from absazoo.errors import UserError

_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb2312"]
_MOST_MESS = 0.3  # the library's 0.2 refuses a few lines of French
_SAMPLE_BYTES = 4 * limits.MB
_REMEDY = "Save it as UTF-8, or name its encoding, such as --set encoding=cp1251 or gb18030."


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # in messages
    given_encoding: str | None = None

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding:
            return self.given_encoding
        matches = from_bytes(self._sample(), threshold=_MOST_MESS, cp_isolation=_USUAL_ENCODINGS)
        # The best comes first, but the library can rank a garbled "€20" above the UTF-8 one.
        match = min(matches, key=lambda it: it.encoding != "utf_8", default=None)
        if match is None:
            raise UserError(f"{self.name} is not text in a usual encoding. {_REMEDY}")
        return match.encoding

    def lines(self) -> Iterator[str]:
        """With their line ends, and without byte-order marks."""
        with self.path.open(encoding=self.encoding, newline="") as file:
            try:
                for line in iter(partial(file.readline, limits.LINE_CHARACTERS + 1), ""):
                    if len(line) > limits.LINE_CHARACTERS:
                        raise UserError(
                            f"{self.name} has a line longer than the limit of "
                            f"{limits.LINE_CHARACTERS:,} characters. Give each review a line."
                        )
                    yield line.removeprefix("\ufeff")
            except UnicodeError as error:
                raise UserError(f"{self.name} is not all {self.encoding}. {_REMEDY}") from error

    def _sample(self) -> bytes:
        """The file's start, ending between characters, so that memory does not grow with it."""
        with self.path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
        end = max(sample.rfind(b"\n"), sample.rfind(b" "))
        return sample[: end + end % 2] if len(sample) == _SAMPLE_BYTES and end > 0 else sample
