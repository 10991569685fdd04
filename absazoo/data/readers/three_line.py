"""Three lines a record: the sentence with `$T$` for the term, the term, and -1, 0 or 1."""

from itertools import groupby
from pathlib import Path

from absazoo.data.records import Aspect, Sentence, Task

_POLARITY = {"-1": "negative", "0": "neutral", "1": "positive"}


def read_three_line(path: Path, task: Task) -> list[Sentence]:
    content = path.read_text(encoding="utf-8").replace("-LRB-", "(").replace("-RRB-", ")")
    lines = [line.strip() for line in content.strip().split("\n")]
    records = []
    for template, term, polarity in zip(lines[::3], lines[1::3], lines[2::3], strict=True):
        start = template.index("$T$")  # of several, the first is the target
        aspect = Aspect(term, _POLARITY[polarity], (start, start + len(term)))
        records.append((template.replace("$T$", term), aspect))
    return [
        Sentence(text, tuple(aspect for _, aspect in neighbours))
        for text, neighbours in groupby(records, key=lambda record: record[0])
    ]
