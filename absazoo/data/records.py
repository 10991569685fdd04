"""The records that every reader produces and every model is asked about."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

Task = Literal["category", "term"]
TASKS: tuple[Task, ...] = ("category", "term")
Span = tuple[int, int]  # characters, end exclusive


@dataclass(frozen=True, slots=True)
class Aspect:
    """A category, or a term with its span. The label is None when it is not known."""

    name: str
    label: str | None = None
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    aspects: tuple[Aspect, ...] = ()
    conflicts: tuple[Aspect, ...] = ()  # present for detection, but with no label to learn or score
    group: str | None = None  # the review it comes from; in ARTS, the original it varies

    @property
    def mentioned(self) -> tuple[Aspect, ...]:
        return self.aspects + self.conflicts


Splits = dict[str, list[Sentence]]


@dataclass(frozen=True, slots=True)
class Schema:
    """What a model answers: the task, the classes and, for that task, the categories."""

    task: Task
    labels: tuple[str, ...]
    categories: tuple[str, ...] = ()

    @classmethod
    def of(cls, task: Task, sentences: Iterable[Sentence]) -> Self:
        aspects = [aspect for sentence in sentences for aspect in sentence.aspects]
        labels = {aspect.label for aspect in aspects if aspect.label is not None}
        categories = {aspect.name for aspect in aspects} if task == "category" else set()
        return cls(task, tuple(sorted(labels)), tuple(sorted(categories)))
