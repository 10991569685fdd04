"""What teachers say of a training sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Lesson(NamedTuple):
    classes: list[list[float]]  # probabilities, in a row for each aspect
    detection: list[float] | None  # of each category, if a teacher detects them


def mean_lesson(lessons: Sequence[Lesson]) -> Lesson:
    detections = [it.detection for it in lessons if it.detection is not None]
    return Lesson(
        np.mean([it.classes for it in lessons], axis=0).tolist(),
        np.mean(detections, axis=0).tolist() if detections else None,
    )
