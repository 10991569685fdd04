"""Three lines a record: the sentence with `$T$` for the term, the term, and its label."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from absazoo.data.cells import as_label
from absazoo.data.options import ReadOptions
from absazoo.data.problems import Problems
from absazoo.data.readers.table import Row, Table
from absazoo.data.readers.text import File

PLACEHOLDER = "$T$"
_POLARITY = {"-1": "negative", "0": "neutral", "1": "positive"}


def read_three_line(file: File, options: ReadOptions) -> Table:
    # In a file that counts 0, 1, 2 or gives stars, 1 need not mean positive.
    labels = {opinion["polarity"] for _, _, opinion in _records(file, Problems())}
    names = _POLARITY if labels <= _POLARITY.keys() and not options.label_map else {}

    def rows(problems: Problems) -> Iterator[Row]:
        for text, group in groupby(_records(file, problems), key=lambda record: record[1]):
            records = list(group)
            opinions = [
                it | {"polarity": names.get(it["polarity"], it["polarity"])} for *_, it in records
            ]
            yield records[0][0], {"text": text, "opinions": opinions}

    return Table(file.name, ["text"], rows, annotated=True)


def _records(file: File, problems: Problems) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for number, lines in _blocks(file):
        place = f"{file.name}, line {number}"
        if len(lines) != 3 or PLACEHOLDER not in lines[0]:
            problems.add(
                f"{place}: this record is not three lines. Write the sentence with "
                f"{PLACEHOLDER} for the term, then the term, then the label."
            )
            continue
        template, term, label = lines
        start = template.index(PLACEHOLDER)  # of several, the first is the target
        opinion = {
            "term": term,
            "polarity": as_label(label),
            "from": start,
            "to": start + len(term),
        }
        yield place, template.replace(PLACEHOLDER, term), opinion


def _blocks(file: File) -> Iterator[tuple[int, list[str]]]:
    """Each starts at a placeholder, so that a missing line spoils one record only."""
    first, block = 0, list[str]()
    for number, line in enumerate(file.lines(), 1):
        if block and PLACEHOLDER in line:
            yield first, block
            block = []
        if line.strip():
            first = first if block else number
            block.append(line.strip().replace("-LRB-", "(").replace("-RRB-", ")"))
    if block:
        yield first, block
