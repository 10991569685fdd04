"""From a review to the parts that the model is asked about, and back to the review's offsets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from absazoo.data.records import Aspect, Sentence, Span
from absazoo.data.terms import find_term
from absazoo.data.words import spell_category, split_words, word_range
from absazoo.inference.scorer import Answer, Floats, Scorer
from absazoo.inference.sentences import extent, passages, short_sentences, surroundings


@dataclass(frozen=True, slots=True)
class Question:
    """All that a row's answer depends on. With no aspects, the model is to find them."""

    text: str
    aspects: tuple[Aspect, ...] = ()

    def absent_from(self, findings: Sequence[Finding]) -> list[str]:
        """The terms that are not in the text."""
        found = {finding.aspect.name for finding in findings}
        return [aspect.name for aspect in self.aspects if aspect.name not in found]


@dataclass(frozen=True, slots=True)
class Finding:
    """The answer about one aspect in one part of a review."""

    aspect: Aspect  # a term's span counts from the start of the review
    part: Span
    polarity: str
    confidence: float
    detection: float | None  # the chance that the part mentions the category
    words: list[Span]  # from the start of the part
    attention: dict[str, Floats]  # over `words`


@dataclass(frozen=True, slots=True)
class _Ask:
    part: Span
    aspects: list[Aspect]
    sentence: Sentence  # the same, as the model takes it


def consult(scorer: Scorer, questions: Sequence[Question]) -> list[list[Finding]]:
    """Each question's findings, in the order of its aspects and then of its text."""
    plans = [
        [_ask(question.text, *asked) for asked in _plan(scorer, question).items()]
        for question in questions
    ]
    distinct = dict.fromkeys(ask.sentence for plan in plans for ask in plan)
    answer_of = dict(_given(scorer, [it for it in distinct if it.aspects]))
    if unasked := [it for it in distinct if not it.aspects]:
        answers = scorer.answer(scorer.batcher.prepare(unasked), find=True)
        answer_of.update(zip(unasked, answers, strict=True))
    findings = (
        [it for ask in plan for it in _findings(scorer, ask, answer_of[ask.sentence])]
        for plan in plans
    )
    return [_mentions(scorer, *pair) for pair in zip(questions, findings, strict=True)]


def _given(scorer: Scorer, sentences: list[Sentence]) -> Iterator[tuple[Sentence, Answer]]:
    """A file often has a row for each aspect. Those of one text share a pass, if the model lets."""
    groups: dict[object, list[Sentence]] = {}
    for sentence in sentences:
        key: object = sentence
        if scorer.model.independent_aspects:  # a term's edge may cut a word
            spans = (it.span for it in sentence.aspects if it.span)
            key = sentence.text, *split_words(sentence.text, spans)
        groups.setdefault(key, []).append(sentence)
    joined = [
        Sentence(group[0].text, tuple(aspect for it in group for aspect in it.aspects))
        for group in groups.values()
    ]
    answers = scorer.answer(scorer.batcher.prepare(joined)) if joined else []
    for group, answer in zip(groups.values(), answers, strict=True):
        end = 0
        for sentence in group:
            own = slice(end, end := end + len(sentence.aspects))
            attention = {name: weights[own] for name, weights in answer.attention.items()}
            logits = answer.logits[own]
            yield sentence, replace(answer, sentence=sentence, logits=logits, attention=attention)


def _plan(scorer: Scorer, question: Question) -> dict[Span, list[Aspect]]:
    """The parts to read, each with the aspects to ask about."""
    text, aspects = question.text, question.aspects
    if aspects and scorer.schema.task == "term":
        asked = _terms(text, aspects)
    elif scorer.model.finds_aspects:
        return {extent(part): list(aspects) for part in short_sentences(text)}
    else:
        asked = _categories_without_detection(text, aspects)
    plan: dict[Span, list[Aspect]] = {}
    for part, aspect in asked:
        plan.setdefault(part, []).append(aspect)
    return plan


def _terms(text: str, terms: Sequence[Aspect]) -> Iterator[tuple[Span, Aspect]]:
    places = [
        (term.name, span)
        for term in terms
        for span in ([term.span] if term.span else find_term(text, term.name))
    ]
    parts = surroundings(text, [span for _, span in places])
    for part, (name, span) in zip(parts, places, strict=True):
        yield part, Aspect(name, span=span)


def _categories_without_detection(
    text: str, categories: Sequence[Aspect]
) -> Iterator[tuple[Span, Aspect]]:
    """The sentences that name the category; if none does, all the text."""
    sentences = short_sentences(text)
    extents = [extent(sentence) for sentence in sentences]
    for category in categories:
        named = find_term(text, spell_category(category.name))
        naming = dict.fromkeys(extents[word_range(extents, span)[0]] for span in named)
        for part in naming or map(extent, passages(sentences)):
            yield part, category


def _ask(text: str, part: Span, aspects: list[Aspect]) -> _Ask:
    own = text[part[0] : part[1]]
    local = tuple(_moved(aspect, -part[0]) for aspect in aspects)
    spelled = (Aspect(own[slice(*it.span)], span=it.span) if it.span else it for it in local)
    return _Ask(part, aspects, Sentence(own, tuple(spelled)))


def _moved(aspect: Aspect, by: int) -> Aspect:
    if aspect.span is None:
        return aspect
    return Aspect(aspect.name, span=(aspect.span[0] + by, aspect.span[1] + by))


def _findings(scorer: Scorer, ask: _Ask, answer: Answer) -> Iterator[Finding]:
    aspects = ask.aspects or [_moved(found, ask.part[0]) for found in answer.sentence.aspects]
    if not aspects:
        return
    for index, chances in enumerate(scorer.probabilities(answer)):
        aspect, detection = aspects[index], None
        if answer.detection is not None:
            detection = float(expit(answer.detection[scorer.schema.categories.index(aspect.name)]))
        yield Finding(
            aspect,
            ask.part,
            polarity=scorer.schema.labels[np.argmax(chances)],
            confidence=float(chances.max()),
            detection=detection,
            words=answer.words,
            attention={name: weights[index] for name, weights in answer.attention.items()},
        )


def _mentions(scorer: Scorer, question: Question, findings: list[Finding]) -> list[Finding]:
    """A given category is answered where it is detected, or else where it comes nearest."""
    if not question.aspects:
        return findings
    kept: list[Finding] = []
    for name in dict.fromkeys(aspect.name for aspect in question.aspects):
        own = [finding for finding in findings if finding.aspect.name == name]
        detected = [finding for finding in own if is_mention(scorer, finding)]
        kept += detected or sorted(own, key=lambda finding: -(finding.detection or 0))[:1]
    return kept


def is_mention(scorer: Scorer, finding: Finding) -> bool:
    threshold = np.float32(scorer.calibration.detection_threshold)
    return finding.detection is None or bool(finding.detection >= threshold)
