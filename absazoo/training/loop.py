"""Train, validate after each epoch, and keep the best."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from absazoo.batcher import Example
from absazoo.config import ModelConfig
from absazoo.data.lessons import Lesson
from absazoo.data.records import Sentence
from absazoo.errors import UserError
from absazoo.evaluation.exam import Exam
from absazoo.evaluation.metrics import headline, score
from absazoo.inference.scorer import Scorer
from absazoo.model import FittedModel
from absazoo.training.batches import shuffled_batches
from absazoo.training.checkpoint import Checkpoints
from absazoo.training.history import Epoch, Observer, best_epoch
from absazoo.training.optimiser import Optimiser


class DivergedError(UserError):
    pass


def train(
    sentences: Sequence[Sentence],
    validation: Exam,
    seed: int,
    checkpoints: Checkpoints,
    observers: Sequence[Observer] = (),
    lessons: Sequence[Lesson] = (),
) -> list[Epoch]:
    """Train the exam's model, and leave it with the weights of its best epoch."""
    scorer = validation.scorer
    model, config = scorer.model, scorer.model.config
    examples = prepare_training(scorer, sentences)
    if lessons:
        lesson_of = dict(zip(sentences, lessons, strict=True))
        examples = [replace(it, lesson=lesson_of[it.sentence]) for it in examples]
    if isinstance(model, FittedModel):
        return [fit(model, examples, validation, observers)]

    steps = math.ceil(len(examples) / config.batch_size)
    pieces = scorer.batcher.pieces(examples)
    optimiser = Optimiser(model, steps * config.epochs, pieces)
    history = checkpoints.resume(model, optimiser)
    for observer in observers:
        observer.on_start(config.epochs, steps)
        for epoch in history:
            observer.on_epoch(epoch)
    started = time.perf_counter()
    with scorer.hardware.autocast():  # in one order, so that a resumed run has the same roundings
        model.encoder.remember(pieces)
    while not _is_over(history, config):
        number = len(history) + 1
        # An epoch's randomness depends on its number alone, so a checkpoint needs no random state.
        random = np.random.default_rng([seed, number])
        torch.manual_seed(random.integers(1 << 63))
        losses = []
        model.train()
        for batch in shuffled_batches(examples, config, random):
            losses.append(optimiser.step(batch_loss(scorer, batch)))
            for observer in observers:
                observer.on_step()
        loss = torch.stack(losses).mean().item()  # once an epoch: on a GPU it makes the host wait
        seconds = time.perf_counter() - started
        if not math.isfinite(loss):
            raise DivergedError(
                f"Training diverged in epoch {number}: the loss is {loss}. "
                "Lower `lr` or `encoder_lr`, or set `clip_norm`."
            )
        epoch = Epoch(number, len(examples), seconds, loss, _val(validation), model.tracked())
        history.append(epoch)
        model.after_validation(epoch.val)
        checkpoints.save(model, optimiser, history)
        for observer in observers:
            observer.on_epoch(epoch)
        started = time.perf_counter()
    del optimiser
    model.encoder.remember([])
    checkpoints.restore_best(model, history)
    return history


def prepare_training(scorer: Scorer, sentences: Sequence[Sentence]) -> list[Example]:
    """A sentence with no label teaches only a model that finds aspects."""
    useful = [sentence for sentence in sentences if sentence.aspects or scorer.model.finds_aspects]
    return scorer.batcher.prepare(useful, keep_parses=True)


def _is_over(history: Sequence[Epoch], config: ModelConfig) -> bool:
    stale = len(history) - best_epoch(history, config.monitor).number if history else 0
    return len(history) >= config.epochs or stale >= config.patience


def batch_loss(scorer: Scorer, examples: Sequence[Example]) -> Tensor:
    model, batcher = scorer.model, scorer.batcher
    with scorer.hardware.autocast():
        return model.loss(model(batcher.collate(examples)), batcher.targets(examples))


def fit(
    model: FittedModel,
    examples: list[Example],
    validation: Exam,
    observers: Sequence[Observer] = (),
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
