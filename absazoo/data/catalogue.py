"""The datasets that have a name: which files make up each split of each task."""

import csv
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from absazoo.data.download import Source, fetch
from absazoo.data.labelled import LabelledTable
from absazoo.data.options import Format, ReadOptions
from absazoo.data.problems import Problems
from absazoo.data.readers import open_table
from absazoo.data.readers.arts import read_arts
from absazoo.data.readers.markup import read_markup
from absazoo.data.records import TASKS, Sentence, Task

_HERE = Path(__file__).parent
_FORMATS: dict[str, Format] = {
    "semeval14-xml": "xml",
    "semeval15-xml": "xml",
    "three-line": "three-line",
}


@dataclass(frozen=True)
class NamedDataset:
    about: str
    credit: str
    files: dict[Task, dict[str, str]]  # task, split: a path in sources.tsv


def _splits(folder: str, **names: str) -> dict[str, str]:
    return {split: f"{folder}/{name}" for split, name in names.items()}


def _mams(folder: str) -> dict[str, str]:
    return _splits(folder, train="train.xml", val="val.xml", test="test.xml")


def _semeval(about: str, year: int, tasks: tuple[Task, ...], files: dict[str, str]) -> NamedDataset:
    return NamedDataset(about, f"Pontiki et al., SemEval-{year}", dict.fromkeys(tasks, files))


def _asgcn(name: str, domain: str) -> NamedDataset:
    return NamedDataset(
        f"{name.upper()} as tokenised for ASGCN",
        "Pontiki et al.; Zhang, Li and Song, EMNLP 2019",
        {"term": _splits(f"asgcn-{name}", train=f"{domain}_train.raw", test=f"{domain}_test.raw")},
    )


def _arts(name: str, domain: str) -> NamedDataset:
    return NamedDataset(
        f"Aspect robustness probes of {name.upper()}; test only",
        "Xing et al., EMNLP 2020",
        {"term": _splits("arts", test=f"{domain}_test_enriched.json")},
    )


CATALOGUE: dict[str, NamedDataset] = {
    "demo": NamedDataset(
        "Restaurant sentences, model-labelled; not a benchmark",
        "Written for absazoo",
        dict.fromkeys(TASKS, _splits("demo", train="train.txt", val="val.txt", test="test.txt")),
    ),
    "mams": NamedDataset(
        "Restaurants; each sentence holds differing sentiments",
        "Jiang et al., EMNLP 2019",
        {"category": _mams("mams-acsa"), "term": _mams("mams-atsa")},
    ),
    "rest14": _semeval(
        "Restaurants",
        2014,
        TASKS,
        _splits("rest14", train="Restaurants_Train_v2.xml", test="Restaurants_Test_Gold.xml"),
    ),
    "lap14": _semeval(
        "Laptops",
        2014,
        ("term",),
        _splits("lap14", train="Laptop_Train_v2.xml", test="Laptops_Test_Gold.xml"),
    ),
    "rest15": _semeval(
        "Restaurants",
        2015,
        TASKS,
        _splits(
            "rest15",
            train="ABSA-15_Restaurants_Train_Final.xml",
            test="ABSA15_Restaurants_Test.xml",
        ),
    ),
    "rest16": _semeval(
        "Restaurants; its train holds all of rest15",
        2016,
        TASKS,
        _splits(
            "rest16", train="ABSA16_Restaurants_Train_SB1_v2.xml", test="EN_REST_SB1_TEST.xml.gold"
        ),
    ),
    "twitter": NamedDataset(
        "Tweets about people, products and companies",
        "Dong et al., ACL 2014",
        {"term": _splits("twitter", train="train.raw", test="test.raw")},
    ),
    "asgcn-rest14": _asgcn("rest14", "restaurant"),
    "asgcn-lap14": _asgcn("lap14", "laptop"),
    "asgcn-rest15": _asgcn("rest15", "restaurant"),
    "asgcn-rest16": _asgcn("rest16", "restaurant"),
    "arts-rest14": _arts("rest14", "rest"),
    "arts-lap14": _arts("lap14", "laptop"),
}


@cache
def sources() -> dict[str, Source]:
    with (_HERE / "sources.tsv").open(encoding="utf-8", newline="") as file:
        return {row["path"]: Source(**row) for row in csv.DictReader(file, delimiter="\t")}


def read_published(path: str, task: Task) -> list[Sentence]:
    """One file of the catalogue, with every opinion as it was published."""
    if path.startswith("demo/"):
        return read_markup(_HERE / path, task)
    source = sources()[path]
    return list(_parsed(fetch(source), source, task))


@lru_cache(maxsize=16)  # `fetch` has checked the file's content, so it cannot be stale
def _parsed(file: Path, source: Source, task: Task) -> list[Sentence]:
    if source.format == "arts-json":
        return read_arts(file)
    options = ReadOptions(encoding="utf-8", format=_FORMATS[source.format])
    problems = Problems()
    sentences = LabelledTable(open_table(file, options), options, problems).sentences(task)
    problems.check()
    return sentences
