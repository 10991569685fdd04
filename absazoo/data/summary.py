"""What `absazoo datasets` says about the catalogue, and about one dataset."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, combinations
from typing import Any

from absazoo.data.catalogue import CATALOGUE
from absazoo.data.dataset import DataOptions, choose_task, for_training, read_splits
from absazoo.data.labels import settle
from absazoo.data.own import SPLITS, WHOLE
from absazoo.data.problems import quoted
from absazoo.data.records import Sentence, Splits, Task
from absazoo.data.splits import text_key
from absazoo.errors import UserError

_FEWEST_EXAMPLES = 3


def list_datasets() -> list[dict[str, Any]]:
    return [
        {"name": name, "tasks": list(entry.files), "about": entry.about, "credit": entry.credit}
        for name, entry in CATALOGUE.items()
    ]


def summarise(data: DataOptions) -> dict[str, Any]:
    task = choose_task(data)
    splits = read_splits(data.model_copy(update={"task": task}))
    settled = {split: list(map(settle, sentences)) for split, sentences in splits.items()}
    counts = {split: _count(splits[split], settled[split], task) for split in splits}
    overlap = _overlap(splits)
    summary = {"dataset": data.dataset, "task": task, "protocol": data.protocol, "splits": counts}
    warnings = [
        f"{it['sentences']} {it['split']} sentences are also in {it['also_in']}."
        for it in overlap
        if it["sentences"]
    ]
    if splits.keys() & {"train", WHOLE}:
        try:
            used = for_training(settled, data.dataset)
        except UserError as error:
            warnings.append(str(error))
        else:
            summary["sentences_in_a_run"] = {it: len(used[it]) for it in SPLITS if it in used}
            warnings += _class_warnings(used)
    return summary | {"overlap": overlap, "warnings": warnings}


def _count(sentences: list[Sentence], settled: list[Sentence], task: Task) -> dict[str, Any]:
    labels = _labels(sentences)
    counts = {
        "sentences": len(sentences),
        "labelled_sentences": sum(bool(sentence.mentioned) for sentence in sentences),
        "labels": labels,
        "imbalance": max(labels.values(), default=1) / min(labels.values(), default=1),
        "duplicates": len(sentences) - len({text_key(sentence.text) for sentence in sentences}),
        "repeats_merged": sum(len(s.mentioned) for s in sentences)
        - sum(len(s.mentioned) for s in settled),
        "conflicts_dropped": sum(len(sentence.conflicts) for sentence in settled),
        "labels_used": sum(len(sentence.aspects) for sentence in settled),
    }
    if task == "category":
        counts["categories"] = _tally(a.name for s in sentences for a in s.mentioned)
    return counts


def _overlap(splits: Splits) -> list[dict[str, Any]]:
    keys = {split: [text_key(s.text) for s in sentences] for split, sentences in splits.items()}
    return [
        {
            "split": later,
            "also_in": earlier,
            "sentences": sum(map(set(keys[earlier]).__contains__, keys[later])),
        }
        for earlier, later in combinations(keys, 2)
    ]


def _class_warnings(splits: Splits) -> list[str]:
    learnt = _labels(splits["train"])
    return [
        f"The label {quoted(label)} occurs {learnt.get(label, 0)} times in training, too few to "
        "learn. If it is a slip, correct it or use --set label_map=OLD:NEW."
        for label in _labels(chain(*splits.values()))
        if learnt.get(label, 0) < _FEWEST_EXAMPLES
    ]


def _labels(sentences: Iterable[Sentence]) -> dict[str, int]:
    return _tally(str(aspect.label) for sentence in sentences for aspect in sentence.aspects)


def _tally(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items()))
