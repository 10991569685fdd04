"""The errors that a user can put right."""

import difflib
from collections.abc import Iterable
from enum import StrEnum

_DISK_SIGNS = ("no space left", "disk is full", "quota exceeded", "file too large")


class UserError(Exception):
    """A mistake in a command, a setting or a file. The message names the cause and the remedy."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UserError(f"Unknown {kind} {name!r}.{hint} Known: {', '.join(names)}.")


class Fault(StrEnum):
    DISK = "The disk is full. Free some space and repeat the command. Finished work is kept."
    MEMORY = "Out of memory. Lower `batch_size`, or use a smaller encoder. Finished work is kept."


def resource_fault(error: BaseException) -> Fault | None:
    """What ran out, if that is what `error` says."""
    if isinstance(error, UserError):
        return None
    # torch, safetensors and SQLite each raise a class of their own, so the text must tell.
    text = str(error).lower()
    if any(sign in text for sign in _DISK_SIGNS):
        return Fault.DISK
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return Fault.MEMORY
    return None
