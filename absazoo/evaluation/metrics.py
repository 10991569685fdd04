"""The scores of one model on one split. All lie between 0 and 1."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from absazoo.evaluation.calibration import calibration_error
from absazoo.evaluation.exam import Exam, Prediction
from absazoo.inference.scorer import Answer

Scores = dict[str, Any]


def score(exam: Exam, answers: Sequence[Answer]) -> Scores:
    schema = exam.scorer.schema
    predictions = list(exam.predictions(answers))
    scores = sentiment_scores(predictions, schema.labels)
    pairs = Counter((prediction.label, prediction.predicted) for prediction in predictions)
    scores["confusion"] = [
        [pairs[label, said] for said in schema.labels] for label in schema.labels
    ]
    scores["unanswerable"] = sum(
        p.predicted is None or p.label not in schema.labels for p in predictions
    )
    scores["calibration_error"] = calibration_error(predictions)
    if len(said := {prediction.predicted for prediction in predictions} - {None}) == 1:
        scores["only_class_predicted"] = said.pop()
    if schema.task == "category":
        scores["categories"] = {
            name: sentiment_scores([p for p in predictions if p.aspect == name], schema.labels)
            for name in sorted({prediction.aspect for prediction in predictions})
        }
    if exam.scorer.model.finds_aspects:
        scores |= _detection_scores(exam, answers, predictions)
    if zeros := _attention_zeros(answers):
        scores["attention_zeros"] = zeros
    return scores


def headline(scores: Scores) -> dict[str, float]:
    """The single-number scores, flat."""
    zeros = {
        f"{name}_attention_zeros": it for name, it in scores.get("attention_zeros", {}).items()
    }
    return {name: value for name, value in scores.items() if isinstance(value, float)} | zeros


def sentiment_scores(predictions: Sequence[Prediction], classes: Sequence[str]) -> Scores:
    """Macro-F1 is over all the training classes, whether or not they occur or are predicted."""
    gold, said = [p.label for p in predictions], [p.predicted or "" for p in predictions]
    precision, recall, f1, support = precision_recall_fscore_support(
        gold, said, labels=classes, average=None, zero_division=0
    )
    return {
        "accuracy": float(np.mean([p.label == p.predicted for p in predictions])),
        "macro_f1": float(f1.mean()),
        "n": len(predictions),
        "classes": {
            name: {"precision": float(p), "recall": float(r), "f1": float(f), "n": int(n)}
            for name, p, r, f, n in zip(classes, precision, recall, f1, support, strict=True)
        },
    }


def _detection_scores(
    exam: Exam, answers: Sequence[Answer], predictions: Sequence[Prediction]
) -> Scores:
    """Micro-F1 of finding the aspects; and of finding them with the right sentiment."""
    hits = mentioned = found = found_conflicts = 0
    for sentence, answer in zip(exam.sentences, answers, strict=True):
        gold = {aspect.span or aspect.name for aspect in sentence.mentioned}
        said = {aspect.span or aspect.name for aspect in exam.scorer.found(answer)}
        hits, mentioned, found = hits + len(gold & said), mentioned + len(gold), found + len(said)
        found_conflicts += len(said & {aspect.span or aspect.name for aspect in sentence.conflicts})
    right = sum(bool(p.detected) and p.label == p.predicted for p in predictions)
    scores = {
        "detection_f1": 2 * hits / (mentioned + found),
        "end_to_end_f1": 2 * right / (len(predictions) + found - found_conflicts),
    }
    if cells := len(answers) * len(exam.scorer.schema.categories):
        scores["detection_accuracy"] = 1 - (mentioned + found - 2 * hits) / cells
    return scores


def _attention_zeros(answers: Sequence[Answer]) -> dict[str, float]:
    """The share of weights on real words that are exactly zero."""
    weights: dict[str, list[np.ndarray]] = {}
    for answer in answers:
        for name, rows in answer.attention.items():
            weights.setdefault(name, []).append(rows.ravel())
    return {name: float((np.concatenate(parts) == 0).mean()) for name, parts in weights.items()}
