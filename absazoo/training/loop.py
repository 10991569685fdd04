"""Train, validate after each epoch, and keep the best."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor

from absazoo.batcher import Example
from absazoo.data.records import Sentence
from absazoo.errors import UserError
from absazoo.evaluation.exam import Exam
from absazoo.evaluation.metrics import headline, score
from absazoo.inference.scorer import Scorer
from absazoo.model import FittedModel
from absazoo.training.batches import shuffled_batches
from absazoo.training.optimiser import Optimiser


class DivergedError(UserError):
    pass


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    sentences: int
    seconds: float  # in training steps alone
    loss: float | None
    val: dict[str, float]
    tracked: dict[str, float]  # the model's own values, as they stood in this epoch


class Observer:
    """Hears how training goes. An exception from it stops the run."""

    def on_start(self, epochs: int, steps_per_epoch: int) -> None: ...

    def on_step(self) -> None: ...

    def on_epoch(self, epoch: Epoch) -> None: ...


def best_epoch(history: Sequence[Epoch], monitor: str) -> Epoch:
    return max(history, key=lambda epoch: epoch.val[monitor])


def train(
    sentences: Sequence[Sentence],
    validation: Exam,
    seed: int,
    scratch: Path,
    observers: Sequence[Observer] = (),
) -> list[Epoch]:
    """Train the exam's model, and leave it with the weights of its best epoch."""
    scorer = validation.scorer
    model, config = scorer.model, scorer.model.config
    useful = [sentence for sentence in sentences if sentence.aspects or model.finds_aspects]
    examples = scorer.batcher.prepare(useful, keep_parses=True)
    if isinstance(model, FittedModel):
        return [fit(model, examples, validation, observers)]

    steps = math.ceil(len(examples) / config.batch_size)
    optimiser = Optimiser(model, total_steps=steps * config.epochs)
    best_weights = scratch / "best.safetensors"  # on disk: a copy in memory would raise the peak
    history: list[Epoch] = []
    for observer in observers:
        observer.on_start(config.epochs, steps)
    for number in range(1, config.epochs + 1):
        # An epoch's randomness depends on its number alone, whatever ran before it.
        random = np.random.default_rng([seed, number])
        torch.manual_seed(random.integers(1 << 63))
        started, losses = time.perf_counter(), []
        model.train()
        for batch in shuffled_batches(examples, config, random):
            losses.append(train_step(scorer, optimiser, batch))
            for observer in observers:
                observer.on_step()
        loss = torch.stack(losses).mean().item()  # once an epoch: on a GPU it makes the host wait
        seconds = time.perf_counter() - started
        if not math.isfinite(loss):
            raise DivergedError(
                f"Training diverged in epoch {number}: the loss is {loss}. "
                "Lower `lr` or `encoder_lr`, or set `clip_norm`."
            )
        history.append(
            Epoch(number, len(examples), seconds, loss, _val(validation), model.tracked())
        )
        best = best_epoch(history, config.monitor)
        if best.number == number:
            save_model(model, str(best_weights))
        model.after_validation(history[-1].val)
        for observer in observers:
            observer.on_epoch(history[-1])
        if number - best.number >= config.patience:
            break
    del optimiser
    load_model(model, best_weights)
    best_weights.unlink()
    return history


def train_step(scorer: Scorer, optimiser: Optimiser, examples: Sequence[Example]) -> Tensor:
    model, batcher = scorer.model, scorer.batcher
    with scorer.hardware.autocast():
        loss = model.loss(model(batcher.collate(examples)), batcher.targets(examples))
    optimiser.step(loss)
    return loss.detach()


def fit(
    model: FittedModel, examples: list[Example], validation: Exam, observers: Sequence[Observer] = ()
) -> Epoch:
    batcher, started = validation.scorer.batcher, time.perf_counter()
    model.fit(
        batcher.collate(examples),
        batcher.targets(examples).labels,
        batcher.collate(validation.examples),
        batcher.targets(validation.examples).labels,
    )
    model.to(batcher.device)
    seconds = time.perf_counter() - started
    epoch = Epoch(1, len(examples), seconds, None, _val(validation), model.tracked())
    for observer in observers:
        observer.on_epoch(epoch)
    return epoch


def _val(validation: Exam) -> dict[str, float]:
    return headline(score(validation, validation.answers()))
