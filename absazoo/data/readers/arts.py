"""The ARTS robustness probes: one JSON object of records, grouped by the original they vary."""

import json
import re
from pathlib import Path
from typing import Any

from absazoo.data.records import Aspect, Sentence


def read_arts(path: Path) -> list[Sentence]:
    return [_sentence(record) for record in json.loads(path.read_bytes()).values()]


def _sentence(record: dict[str, Any]) -> Sentence:
    # A few generated records have drifted offsets, or changed the term's case or spacing.
    text, given = record["sentence"], (record["from"], record["to"])
    pattern = r"\s*".join(map(re.escape, "".join(record["term"].split())))
    found = [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]
    start, end = min(found, key=lambda span: abs(span[0] - given[0]), default=given)
    aspect = Aspect(text[start:end], record["polarity"], (start, end))
    return Sentence(text, (aspect,), group=record["id"])
