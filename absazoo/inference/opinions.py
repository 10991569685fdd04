"""What `predict` says about a review: its findings, combined, with their evidence."""

from collections.abc import Sequence
from typing import Any, TypedDict

import regex

from absazoo.inference.findings import Finding, Question, consult, is_mention
from absazoo.inference.scorer import Scorer

_MOST_EVIDENCE = 5  # words
_LEAST_SHARE = 0.2  # of the heaviest word's weight
_PUNCTUATION = regex.compile(r"\p{P}")
_DIGITS = 6


class Evidence(TypedDict):
    word: str
    start: int
    end: int
    weight: float


class Opinion(TypedDict):
    """Offsets are characters of the review: from 0, and the end is one past the last."""

    aspect: str | None
    polarity: str | None
    confidence: float | None
    detection: float | None
    start: int | None  # of the term; for a category, of the quote
    end: int | None
    quote: str | None  # the part of the review that the answer is about
    quote_start: int | None
    evidence: list[Evidence]
    note: str | None


Record = dict[str, Any]  # "row", the input's cells, and an opinion
OPINION_KEYS = tuple(Opinion.__annotations__)
NOT_DETECTED = "not detected"


def label_chunk(scorer: Scorer, questions: Sequence[Question]) -> list[list[Opinion]]:
    """Each question's opinions. One with none gets a blank opinion, whose note says why."""
    answered = zip(questions, consult(scorer, questions), strict=True)
    return [_opinions(scorer, question, findings) for question, findings in answered]


def _opinions(scorer: Scorer, question: Question, findings: list[Finding]) -> list[Opinion]:
    absent = ", ".join(question.absent_from(findings))
    note = f"not in the text: {absent}" if absent else None
    if findings:
        return [
            _opinion(question.text, it, note if is_mention(scorer, it) else NOT_DETECTED)
            for it in _merged(findings)
        ]
    if not question.text:
        note = "empty"
    elif not question.aspects:
        note = "no aspect found" if scorer.model.finds_aspects else "no aspect given"
    blank: Any = dict.fromkeys(OPINION_KEYS) | {"evidence": [], "note": note}
    return [blank]


def _merged(findings: list[Finding]) -> list[Finding]:
    """Sentences that agree on a category are one opinion, and the surest speaks for them."""
    agreeing: dict[object, list[Finding]] = {}
    for finding in findings:
        agreeing.setdefault((finding.aspect, finding.polarity), []).append(finding)
    return [
        max(group, key=lambda it: sureness(it.confidence, it.detection))
        for group in agreeing.values()
    ]


def sureness(confidence: float, detection: float | None) -> float:
    """The chance that both the aspect and its polarity are right."""
    return confidence if detection is None else confidence * detection


def _opinion(text: str, finding: Finding, note: str | None) -> Opinion:
    start, end = finding.aspect.span or finding.part
    return Opinion(
        aspect=finding.aspect.name,
        polarity=finding.polarity,
        confidence=round(finding.confidence, _DIGITS),
        detection=None if finding.detection is None else round(finding.detection, _DIGITS),
        start=start,
        end=end,
        quote=text[slice(*finding.part)],
        quote_start=finding.part[0],
        evidence=_evidence(text, finding),
        note=note,
    )


def _evidence(text: str, finding: Finding) -> list[Evidence]:
    """The words with the most sentiment attention, in the order of the text."""
    if "sentiment" not in finding.attention:
        return []
    weights, shift = finding.attention["sentiment"].tolist(), finding.part[0]
    chosen: list[Evidence] = []
    for index in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        least = _LEAST_SHARE * chosen[0]["weight"] if chosen else 0
        if weights[index] <= least or len(chosen) == _MOST_EVIDENCE:
            break
        start, end = (shift + edge for edge in finding.words[index])
        if not _PUNCTUATION.fullmatch(text, start, end):
            weight = round(weights[index], _DIGITS)
            chosen.append(Evidence(word=text[start:end], start=start, end=end, weight=weight))
    return sorted(chosen, key=lambda evidence: evidence["start"])
