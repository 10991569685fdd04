"""The SPA-RJ paper's four-category data, by recipes inferred from the counts in its tables."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from absazoo.data.catalogue import CATALOGUE, read_published
from absazoo.data.records import Aspect, Sentence, Splits
from absazoo.data.splits import carve
from absazoo.errors import UserError

CategoryMap = Callable[[str], str | None]
Merge = Callable[[list[str | None]], str | None]

_FOUR = {name: name for name in ("food", "service", "ambience", "price")}
_MAMS_TEST_SHARE = 0.2
_TRIMMED_SHARE = 0.05


def spa_rj_splits(name: str) -> Splits:
    if name not in ("mams", "rest14", "rest15", "rest16"):
        raise UserError(f"The spa_rj protocol has mams, rest14, rest15 and rest16, not {name!r}.")
    files = CATALOGUE[name].files["category"]
    if name == "rest14":  # the paper's counts match the first release of the training file
        files = files | {"train": "rest14/Restaurants_Train.xml"}
    train, test = (read_published(files[split], "category") for split in ("train", "test"))
    if name == "mams":
        pooled = _remap(train + test, (_FOUR | {"staff": "service"}).get, _balance)
        train, test = carve(pooled, _MAMS_TEST_SHARE)
        return {"train": train, "test": test}
    test_map: CategoryMap = _FOUR.get if name == "rest14" else _narrow
    train_map = _wide if name == "rest15" else test_map
    return {"train": _remap(train, train_map, _last), "test": _remap(test, test_map, _last)}


def trim(sentences: list[Sentence]) -> list[Sentence]:
    """Drop the shortest and the longest 5%, as the paper's text describes."""
    cut = int(len(sentences) * _TRIMMED_SHARE)
    by_length = sorted(range(len(sentences)), key=lambda i: len(sentences[i].text.split()))
    return [sentences[i] for i in sorted(by_length[cut : len(sentences) - cut])]


def _remap(sentences: Iterable[Sentence], mapping: CategoryMap, merge: Merge) -> list[Sentence]:
    remapped = []
    for sentence in sentences:
        labels: dict[str, list[str | None]] = {}
        for aspect in sentence.aspects:
            if category := mapping(aspect.name):
                labels.setdefault(category, []).append(aspect.label)
        if labels:
            aspects = tuple(Aspect(category, merge(found)) for category, found in labels.items())
            conflicts = tuple(aspect for aspect in sentence.conflicts if aspect.name in _FOUR)
            remapped.append(replace(sentence, aspects=aspects, conflicts=conflicts))
    return remapped


def _narrow(category: str) -> str | None:
    entity, attribute = category.lower().split("#")
    if entity in ("food", "service", "ambience"):
        return entity
    return "price" if attribute == "prices" else None


def _wide(category: str) -> str | None:
    entity, attribute = category.lower().split("#")
    if attribute == "prices":
        return "price"
    return (_FOUR | {"drinks": "food", "location": "ambience"}).get(entity)


def _last(labels: list[str | None]) -> str | None:
    return labels[-1]


def _balance(labels: list[str | None]) -> str:
    lead = labels.count("positive") - labels.count("negative")
    return "positive" if lead > 0 else "negative" if lead < 0 else "neutral"
