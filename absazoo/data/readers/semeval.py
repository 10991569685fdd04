"""SemEval 2014, 2015 and 2016 XML, which MAMS also uses."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import parse

from absazoo.data.labels import CONFLICT
from absazoo.data.records import Aspect, Sentence, Task


def read_semeval(path: Path, task: Task) -> list[Sentence]:
    root = parse(path).getroot()
    return [
        _sentence(element, task, review.get("rid"))
        for review in root.findall("Review") or [root]
        for element in review.iter("sentence")
    ]


def _sentence(element: Element, task: Task, review: str | None) -> Sentence:
    opinions = list(_opinions(element, task))
    return Sentence(
        element.findtext("text", ""),
        aspects=tuple(opinion for opinion in opinions if opinion.label != CONFLICT),
        conflicts=tuple(opinion for opinion in opinions if opinion.label == CONFLICT),
        group=review,
    )


def _opinions(sentence: Element, task: Task) -> Iterator[Aspect]:
    for element in sentence.iter():
        polarity = element.get("polarity")
        term = element.get("term") or element.get("target", "NULL")
        if task == "category" and (category := element.get("category")):
            yield Aspect(category, polarity)
        elif task == "term" and term != "NULL":
            yield Aspect(term, polarity, (int(element.attrib["from"]), int(element.attrib["to"])))
