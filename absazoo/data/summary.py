"""What `absazoo datasets` says about the catalogue, and about one dataset."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from absazoo.data.catalogue import CATALOGUE
from absazoo.data.dataset import DataOptions, choose_task, read_splits
from absazoo.data.labels import settle
from absazoo.data.records import Sentence, Task


def list_datasets() -> list[dict[str, Any]]:
    return [
        {"name": name, "tasks": list(entry.files), "about": entry.about, "credit": entry.credit}
        for name, entry in CATALOGUE.items()
    ]


def summarise(data: DataOptions) -> dict[str, Any]:
    task = choose_task(data)
    splits = {split: _count(sentences, task) for split, sentences in read_splits(data).items()}
    return {"dataset": data.dataset, "task": task, "protocol": data.protocol, "splits": splits}


def _count(sentences: list[Sentence], task: Task) -> dict[str, Any]:
    aspects = [aspect for sentence in sentences for aspect in sentence.aspects]
    settled = [settle(sentence) for sentence in sentences]
    counts = {
        "sentences": len(sentences),
        "labelled_sentences": sum(bool(sentence.mentioned) for sentence in sentences),
        "labels": _tally(str(aspect.label) for aspect in aspects),
        "conflicts_dropped": sum(len(sentence.conflicts) for sentence in settled),
        "labels_used": sum(len(sentence.aspects) for sentence in settled),
    }
    if task == "category":
        counts["categories"] = _tally(a.name for s in sentences for a in s.mentioned)
    return counts


def _tally(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items()))
