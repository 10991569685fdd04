"""Whether attention shows what an answer rests on: delete the attended words, or random ones."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from absazoo.data.records import Sentence, Span
from absazoo.data.words import word_range
from absazoo.inference.scorer import Answer, Scorer


@dataclass(frozen=True)
class Faithfulness:
    """Means over the queries. Attention is faithful if `attended_*` exceeds `random_*`."""

    queries: int
    words_deleted: float
    attended_drop: float  # in the probability of the class that was predicted
    random_drop: float
    gap_error: float  # the standard error of the difference between the two drops
    attended_flips: float  # the share of predictions that change
    random_flips: float


def faithfulness(
    scorer: Scorer, sentences: Sequence[Sentence], share: float = 0.2, seed: int = 0
) -> Faithfulness | None:
    """Delete the most attended `share` of each query's words, and as many at random.

    A word of weight zero is never among the attended, so `share=1` deletes just the open words
    of a sparse model. A term's own words always stay. None if the model attends to nothing.
    """
    queries = [
        Sentence(sentence.text, (aspect,))
        for sentence in sentences
        for aspect in sentence.aspects
        if aspect.span or aspect.name in scorer.schema.categories
    ]
    random = np.random.default_rng(seed)
    whole, without_attended, without_random, counts = [], [], [], []
    for answer in _answers(scorer, queries):
        if "sentiment" not in answer.attention:
            return None
        weights = answer.attention["sentiment"][0]
        shuffled = random.permutation(_deletable(answer))  # so that ties favour no position
        ranked = sorted(shuffled[weights[shuffled] > 0], key=lambda word: -weights[word])
        count = min(math.ceil(share * len(shuffled)), len(ranked), len(answer.words) - 1)
        if count > 0:
            whole.append(answer)
            counts.append(count)
            without_attended.append(delete_words(answer.sentence, answer.words, ranked[:count]))
            others = random.choice(shuffled, count, replace=False).tolist()
            without_random.append(delete_words(answer.sentence, answer.words, others))
    if not whole:
        return None
    before, attended, by_chance = (
        np.concatenate([scorer.probabilities(answer) for answer in answers])
        for answers in (whole, _answers(scorer, without_attended), _answers(scorer, without_random))
    )
    predicted = before.argmax(1)
    drops = [(before - it)[np.arange(len(whole)), predicted] for it in (attended, by_chance)]
    return Faithfulness(
        queries=len(whole),
        words_deleted=float(np.mean(counts)),
        attended_drop=float(drops[0].mean()),
        random_drop=float(drops[1].mean()),
        gap_error=float((drops[0] - drops[1]).std() / math.sqrt(len(whole))),
        attended_flips=float((attended.argmax(1) != predicted).mean()),
        random_flips=float((by_chance.argmax(1) != predicted).mean()),
    )


def delete_words(query: Sentence, words: Sequence[Span], deleted: Collection[int]) -> Sentence:
    """A one-aspect sentence without those words. Its term's span moves with the term."""
    text, previous_end = "", 0
    moved: dict[int, Span] = {}
    for index, (start, end) in enumerate(words):
        if index not in deleted:
            text += " " * bool(text and start > previous_end) + query.text[start:end]
            moved[index], previous_end = (len(text) - (end - start), len(text)), end
    [aspect] = query.aspects
    if aspect.span:
        first, end = word_range(words, aspect.span)
        aspect = replace(aspect, span=(moved[first][0], moved[end - 1][1]))
    return Sentence(text, (aspect,))


def _deletable(answer: Answer) -> NDArray[np.intp]:
    span = answer.sentence.aspects[0].span
    first, end = word_range(answer.words, span) if span else (0, 0)
    return np.concatenate([np.arange(first), np.arange(end, len(answer.words))])


def _answers(scorer: Scorer, queries: Sequence[Sentence]) -> list[Answer]:
    return scorer.answer(scorer.batcher.prepare(queries))
