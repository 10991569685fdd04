"""Labelled sentences, prepared once so that a model can be scored on them many times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from absazoo.data.records import Aspect, Sentence, Span
from absazoo.inference.scorer import Answer, Scorer


@dataclass(frozen=True, slots=True)
class Prediction:
    """One label and the model's answer: a line of a run's predictions file."""

    sentence: int  # its place in the split
    text: str
    group: str | None
    aspect: str
    span: Span | None
    label: str
    predicted: str | None  # None, and so wrong, for a category that the model never learned
    confidence: float | None
    detected: bool | None  # None if the model does not find aspects


class Exam:
    def __init__(self, scorer: Scorer, sentences: Sequence[Sentence]) -> None:
        self.scorer, self.sentences = scorer, sentences
        answerable = [
            replace(s, aspects=tuple(filter(self._is_answerable, s.aspects))) for s in sentences
        ]
        self.examples = scorer.batcher.prepare(answerable, keep_parses=True)

    def answers(self) -> list[Answer]:
        return self.scorer.answer(self.examples, uses_tags=True)

    def predictions(self, answers: Sequence[Answer]) -> Iterator[Prediction]:
        labels, finds = self.scorer.schema.labels, self.scorer.model.finds_aspects
        for index, (sentence, answer) in enumerate(zip(self.sentences, answers, strict=True)):
            rows = iter(self.scorer.probabilities(answer))
            found = {aspect.span or aspect.name for aspect in self.scorer.found(answer)}
            for aspect in sentence.aspects:
                chances = next(rows) if self._is_answerable(aspect) else None
                yield Prediction(
                    sentence=index,
                    text=sentence.text,
                    group=sentence.group,
                    aspect=aspect.name,
                    span=aspect.span,
                    label=str(aspect.label),
                    predicted=None if chances is None else labels[chances.argmax()],
                    confidence=None if chances is None else float(chances.max()),
                    detected=(aspect.span or aspect.name) in found if finds else None,
                )

    def _is_answerable(self, aspect: Aspect) -> bool:
        return aspect.span is not None or aspect.name in self.scorer.schema.categories
