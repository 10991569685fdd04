"""File readers. Each gives the sentences of a file with every opinion of one task, unmerged."""

from collections.abc import Callable
from pathlib import Path

from absazoo.data.readers.arts import read_arts
from absazoo.data.readers.markup import read_markup
from absazoo.data.readers.semeval import read_semeval
from absazoo.data.readers.three_line import read_three_line
from absazoo.data.records import Sentence, Task

READERS: dict[str, Callable[[Path, Task], list[Sentence]]] = {
    "arts-json": read_arts,
    "markup": read_markup,
    "semeval14-xml": read_semeval,
    "semeval15-xml": read_semeval,
    "three-line": read_three_line,
}
