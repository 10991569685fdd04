"""Collecting what is wrong with a user's data, so that all of it is told at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from absazoo.errors import UserError

_MOST_LISTED = 100


class Problems:
    def __init__(self) -> None:
        self._listed: list[str] = []
        self._count = 0

    def __bool__(self) -> bool:
        return self._count > 0

    def add(self, message: str) -> None:
        self._count += 1
        if self._count <= _MOST_LISTED:
            self._listed.append(message)

    @contextmanager
    def noting(self, place: str = "") -> Iterator[None]:
        """Note the block's `UserError`, and carry on after the block."""
        try:
            yield
        except UserError as error:
            self.add(f"{place}: {error}" if place else str(error))

    def check(self) -> None:
        if self:
            raise self.error()

    def error(self) -> UserError:
        if self._count == 1:
            return UserError(self._listed[0])
        rest = self._count - len(self._listed)
        lines = self._listed + [f"and {rest:,} more."] * bool(rest)
        return UserError("\n  ".join([f"The data has {self._count:,} problems:", *lines]))


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Say where the block's `UserError` arose."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None


def quoted(value: object) -> str:
    """A user's value for a message: on one line, and short."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
