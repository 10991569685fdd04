"""The record of training, and those who follow it as it goes."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    sentences: int
    seconds: float  # in training steps alone
    loss: float | None
    val: dict[str, float]
    tracked: dict[str, float]  # the model's own values, as they stood in this epoch


class Observer:
    """An exception from an observer stops the run. A resumed run replays its earlier epochs."""

    def on_start(self, epochs: int, steps_per_epoch: int) -> None: ...

    def on_step(self) -> None: ...

    def on_epoch(self, epoch: Epoch) -> None: ...


def best_epoch(history: Sequence[Epoch], monitor: str) -> Epoch:
    return max(history, key=lambda epoch: epoch.val[monitor])
