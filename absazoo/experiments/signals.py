"""Putting off Ctrl-C and SIGTERM for a moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal takes effect after the block. Within a transaction it would leave a lock held."""
    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    heard: list[int] = []
    handlers = {
        number: signal.signal(number, lambda got, _: heard.append(got))
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and signal.getsignal(number) is not None  # None: not Python's to restore
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if heard:
            signal.raise_signal(heard[0])
