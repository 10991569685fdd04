"""Several seeds' answers to the same labels, as arrays that can be sliced and resampled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from absazoo.data.records import Sentence
from absazoo.data.splits import inseparable
from absazoo.evaluation.exam import Prediction
from absazoo.evaluation.significance import Array, Resampled, jackknife

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Marks:
    """S seeds, L labels and C classes. The index C stands for no class that the model knows."""

    gold: Indices  # (L,)
    said: Indices  # (S, L)
    classes: int

    @classmethod
    def of(cls, seeds: Sequence[Sequence[Prediction]], classes: Sequence[str]) -> Self:
        index: dict[str | None, int] = {name: i for i, name in enumerate(classes)}
        gold = [index.get(p.label, len(classes)) for p in seeds[0]]
        said = [[index.get(p.predicted, len(classes)) for p in seed] for seed in seeds]
        return cls(np.array(gold), np.array(said), len(classes))

    @property
    def right(self) -> NDArray[np.bool_]:
        """(S, L)"""
        right: NDArray[np.bool_] = (self.said == self.gold) & (self.gold < self.classes)
        return right

    def confusion(self) -> list[list[int]]:
        """Summed over the seeds."""
        counts = np.zeros((self.classes + 1,) * 2, int)
        np.add.at(counts, (self.gold, self.said), 1)
        return [row.tolist() for row in counts[:-1, :-1]]

    def votes(self) -> list[tuple[int, int]]:
        """For each label, the commonest answer and how many seeds gave it."""
        counts = self._one_hot(self.said).sum(0)
        return [(int(row.argmax()), int(row.max())) for row in counts]

    def class_f1(self) -> list[float]:
        return [float(f1) for f1 in _f1(self._class_counts().sum(1)).mean(0)]

    def accuracy(self, units: Indices) -> Resampled:
        return share_right(self.right, units)

    def macro_f1(self, units: Indices) -> Resampled:
        return jackknife(_summed(self._class_counts(), units), lambda it: _f1(it).mean(-1))

    def flawless(self, originals: Indices) -> NDArray[np.bool_]:
        """(S, originals): whether an ARTS original and all its variants are answered rightly."""
        flawless: NDArray[np.bool_] = _summed(~self.right, originals) == 0
        return flawless

    def aspect_robustness(self, units: Indices, originals: Indices) -> Resampled:
        first_labels = np.unique(originals, return_index=True)[1]
        return share_right(self.flawless(originals), units[first_labels])

    def _class_counts(self) -> Array:
        """(S, L, 2, C): what each label adds to the numerator and denominator of a class's F1."""
        gold, said = self._one_hot(self.gold)[..., :-1], self._one_hot(self.said)[..., :-1]
        return np.stack([2 * gold * said, gold + said], -2)

    def _one_hot(self, indices: Indices) -> Array:
        return np.eye(self.classes + 1)[indices]


def units_of(labels: Sequence[Prediction]) -> Indices:
    """Numbers for what is resampled whole: a sentence, or all that share its review or text."""
    units = np.empty(len(labels), np.intp)
    sentences = [Sentence(label.text, group=label.group) for label in labels]
    for number, members in enumerate(inseparable(sentences)):
        units[members] = number
    return units


def originals_of(labels: Sequence[Prediction]) -> Indices:
    """Numbers for the ARTS originals that the labels vary."""
    return np.unique([str(label.group) for label in labels], return_inverse=True)[1]


def share_right(right: NDArray[np.bool_], units: Indices) -> Resampled:
    """Of (S, L) answers, with the unit of each label."""
    counts = _summed(np.stack([right, np.ones_like(right)], -1), units)
    return jackknife(counts, lambda it: it[..., 0] / it[..., 1].clip(min=1))


def _summed(counts: NDArray[np.bool | np.number], units: Indices) -> Array:
    """(S, L, ...) to (S, G, ...)."""
    order = units.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    sums: Array = np.add.reduceat(counts[:, order], starts, axis=1, dtype=np.float64)
    return sums


def _f1(counts: Array) -> Array:
    return counts[..., 0, :] / counts[..., 1, :].clip(min=1)
