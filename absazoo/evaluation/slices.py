"""Parts of a test set on which models tend to differ."""

from bisect import bisect_left
from collections.abc import Sequence

from absazoo.data.words import split_words
from absazoo.evaluation.exam import Prediction

_MIXES = ("one aspect", "all alike", "differing", "opposing")
_LENGTHS = ("1-10", "11-20", "21-30", "31-40", "over 40")
_LONGEST = (10, 20, 30, 40)


def slices(labels: Sequence[Prediction]) -> dict[str, dict[str, list[int]]]:
    """For each way to cut the labels, the indices of each part. Empty parts are left out."""
    in_sentence: dict[int, list[str]] = {}
    for label in labels:
        in_sentence.setdefault(label.sentence, []).append(label.label)
    categories = [label.aspect for label in labels if label.span is None]
    mixes = [_mix(in_sentence[label.sentence]) for label in labels]
    lengths = [_LENGTHS[bisect_left(_LONGEST, len(split_words(label.text)))] for label in labels]
    cuts = {
        "category": _parts(categories, sorted(set(categories))),
        "sentiments": _parts(mixes, _MIXES),
        "length": _parts(lengths, _LENGTHS),
    }
    return {cut: parts for cut, parts in cuts.items() if parts}


def _mix(sentiments: list[str]) -> str:
    if {"positive", "negative"} <= set(sentiments):
        return "opposing"
    if len(set(sentiments)) > 1:
        return "differing"
    return "all alike" if len(sentiments) > 1 else "one aspect"


def _parts(names: Sequence[str], order: Sequence[str]) -> dict[str, list[int]]:
    parts: dict[str, list[int]] = {name: [] for name in order}
    for index, name in enumerate(names):
        parts[name].append(index)
    return {name: indices for name, indices in parts.items() if indices}
