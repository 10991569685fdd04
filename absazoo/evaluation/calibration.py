"""Making confidences mean what they say, and choosing the detection threshold."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax

from absazoo.data.records import Schema
from absazoo.evaluation.exam import Prediction
from absazoo.inference.saved_model import Calibration
from absazoo.inference.scorer import Answer

_BINS = 10
# Nearest to 0.5 first, which so wins a tie.
_THRESHOLDS = sorted(np.arange(5, 100, 5) / 100, key=lambda threshold: abs(threshold - 0.5))


def calibrate(answers: Sequence[Answer], schema: Schema) -> Calibration:
    """Fit to the answers on validation data."""
    return Calibration(
        temperature=_temperature(answers, schema), detection_threshold=_threshold(answers, schema)
    )


def calibration_error(predictions: Sequence[Prediction]) -> float:
    """The gap between confidence and accuracy, averaged over ten equal-width bins."""
    confidence = np.array([p.confidence or 0.0 for p in predictions])
    right = np.array([p.label == p.predicted for p in predictions])
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(abs(np.bincount(bins, confidence - right)).sum() / len(predictions))


def _temperature(answers: Sequence[Answer], schema: Schema) -> float:
    logits = np.concatenate([answer.logits for answer in answers]).astype(float)
    labels = [aspect.label for answer in answers for aspect in answer.sentence.aspects]
    gold = np.array([[label == name for name in schema.labels] for label in labels])
    # As in Platt scaling, soft targets keep a flawless small split from implying certainty.
    targets = (gold * len(gold) + 1) / (len(gold) + len(schema.labels))

    def log_loss(log_temperature: float) -> float:
        return float(-(targets * log_softmax(logits / np.exp(log_temperature), axis=1)).sum())

    return float(np.exp(minimize_scalar(log_loss, bounds=(-4, 4), method="bounded").x))


def _threshold(answers: Sequence[Answer], schema: Schema) -> float:
    if any(answer.detection is None for answer in answers):
        return Calibration().detection_threshold
    chances = expit(np.array([answer.detection for answer in answers]))
    names = [{aspect.name for aspect in answer.sentence.mentioned} for answer in answers]
    gold = np.array([[name in present for name in schema.categories] for present in names])

    def f1(threshold: float) -> float:
        said = chances >= threshold
        return float(2 * (said & gold).sum() / (said.sum() + gold.sum()))

    return float(max(_THRESHOLDS, key=f1))
