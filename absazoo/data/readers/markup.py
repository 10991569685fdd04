"""The demo's format: a sentence a line, with opinions inline as `[term|category|polarity]`."""

import re
from pathlib import Path

from absazoo.data.records import Aspect, Sentence, Task

_OPINION = re.compile(r"\[(.*?)\|(.*?)\|(.*?)\]")


def read_markup(path: Path, task: Task) -> list[Sentence]:
    return [_sentence(line, task) for line in path.read_text(encoding="utf-8").splitlines()]


def _sentence(line: str, task: Task) -> Sentence:
    aspects = []
    for match in _OPINION.finditer(line):
        term, category, polarity = match.groups()
        if task == "category":
            aspects.append(Aspect(category, polarity))
        elif term:
            start = len(_OPINION.sub(r"\1", line[: match.start()]))
            aspects.append(Aspect(term, polarity, (start, start + len(term))))
    return Sentence(_OPINION.sub(r"\1", line).rstrip(), tuple(aspects))
