"""Several models' attention over the same texts and aspects."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from absazoo.data.cells import as_review
from absazoo.data.records import Aspect
from absazoo.errors import UserError
from absazoo.inference.findings import Finding, Question, consult
from absazoo.inference.predictor import Predictor


@dataclass(frozen=True)
class Case:
    """One text. For each aspect, each model's findings."""

    text: str
    aspects: dict[Aspect, list[list[Finding]]]


def explain(
    predictors: Sequence[Predictor], texts: Sequence[str], aspects: Sequence[str]
) -> list[Case]:
    """With no `aspects`, every model is asked about all those that any of them finds."""
    if len({predictor.scorer.schema.task for predictor in predictors}) > 1:
        raise UserError("One run answers about categories and another about terms. Use like runs.")
    texts = list(map(as_review, texts))
    if not all(text.strip() for text in texts):
        raise UserError("The text is empty. Give a review with --text.")
    asked = [list(map(Aspect, aspects))] * len(texts) if aspects else _found(predictors, texts)
    cases = [Case(text, {}) for text in texts]
    for index, predictor in enumerate(predictors):
        for case, wanted in zip(cases, asked, strict=True):
            for finding in _findings(predictor, case.text, wanted):
                columns = case.aspects.setdefault(finding.aspect, [[] for _ in predictors])
                columns[index].append(finding)
    return cases


def titles(predictors: Sequence[Predictor]) -> list[str]:
    """Each model's name and encoder; where those are alike, with its folder."""
    names = [
        f"{it.manifest.model} ({Path(it.manifest.settings['encoder']).name})" for it in predictors
    ]
    if len(set(names)) == len(names):
        return names
    folders = (it.folder.parent if it.folder.name == "model" else it.folder for it in predictors)
    return [f"{name} in {folder.name}" for name, folder in zip(names, folders, strict=True)]


def _found(predictors: Sequence[Predictor], texts: Sequence[str]) -> list[list[Aspect]]:
    finders = [predictor for predictor in predictors if predictor.scorer.model.finds_aspects]
    if not finders:
        raise predictors[0].cannot_find()
    answers = [consult(finder.scorer, list(map(Question, texts))) for finder in finders]
    return [[it.aspect for own in found for it in own] for found in zip(*answers, strict=True)]


def _findings(predictor: Predictor, text: str, aspects: list[Aspect]) -> list[Finding]:
    if not (question := Question(text, predictor.checked(aspects))).aspects:
        return []
    [findings] = consult(predictor.scorer, [question])
    if absent := question.absent_from(findings):
        raise UserError(f"The term {absent[0]!r} is not in the text. Spell it as the text does.")
    if not all(finding.attention for finding in findings):
        raise UserError(
            f"The model {predictor.manifest.model} has no attention over words to show. "
            "`absazoo predict` gives its answers."
        )
    return findings
