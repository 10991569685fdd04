"""Every registered model with its default settings, on data that no recipe was chosen on."""

import math
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from absazoo.evaluation.exam import Exam
from absazoo.experiments.execute import build_scorer
from absazoo.experiments.plan import make_plan
from absazoo.model import FittedModel
from absazoo.registry import entries
from absazoo.training.batches import shuffled_batches
from absazoo.training.loop import batch_loss, fit, prepare_training
from absazoo.training.optimiser import Optimiser
from bench.machine import matrix_rate
from bench.pages import table
from bench.timing import Tables, seconds_of

_SENTENCES = {"contextual": 96, "vectors": 640}  # timed, after one batch to warm up


def measure(_: Namespace, __: Path) -> Tables:
    header = ["Model", "Trains, sentences/s", "Of the matrix rate", "Predicts, sentences/s"]
    yield "speeds", table([*header, "Of the matrix rate"], map(row_of, sorted(entries())))


def row_of(name: str, **settings: object) -> list[object]:
    plan = make_plan(name, "rest16", None, test=False, limit=1000, **settings)
    scorer = build_scorer(plan)
    model, limit = scorer.model, matrix_rate(plan.hardware.precision)
    examples = [it for it in prepare_training(scorer, plan.data.train) if it.sentence.aspects]
    count = _SENTENCES["contextual" if model.encoder.contextual else "vectors"]
    asked = examples[:count]

    def predict() -> None:  # an untrained model has only near ties, so none is settled
        scorer.single_pass(asked, False, plan.hardware)

    if isinstance(model, FittedModel):
        fitting = seconds_of(fit, model, examples, Exam(scorer, plan.data.val))
        return [f"`{name}`", len(examples) / fitting, None, len(asked) / seconds_of(predict), None]

    warm_up, *batches = shuffled_batches(examples, plan.config, np.random.default_rng(0))
    batches = batches[: math.ceil(count / plan.config.batch_size)]
    optimiser = Optimiser(model.train(), 1000, scorer.batcher.pieces(examples))

    def train() -> None:
        for batch in batches:
            optimiser.step(batch_loss(scorer, batch))

    def figures(work: Callable[[], None], sentences: int) -> list[object]:
        spent = seconds_of(work)
        return [sentences / spent, f"{operations_in(work) / spent / limit:.0%}"]

    optimiser.step(batch_loss(scorer, warm_up))
    training = figures(train, sum(map(len, batches)))
    model.eval()
    scorer.single_pass(asked[:1], False, plan.hardware)
    return [f"`{name}`", *training, *figures(predict, len(asked))]


def operations_in(work: Callable[[], object]) -> int:
    """Of all its matrix products, convolutions and recurrent layers."""

    def linear(rows: torch.Size, *_: object, out_shape: torch.Size, **__: object) -> int:
        return 2 * rows[-1] * out_shape.numel()

    def recurrent(
        rows: torch.Size, of_input: torch.Size, of_state: torch.Size, *_: object, **__: object
    ) -> int:
        return 2 * rows[:-1].numel() * (of_input.numel() + of_state.numel())

    unknown_to_torch = {
        torch.ops.mkldnn._linear_pointwise: linear,
        torch.ops.aten.mkldnn_rnn_layer: recurrent,
        torch.ops.aten.mkldnn_rnn_layer_backward: lambda *it, **_: 2 * recurrent(*it),
    }
    with FlopCounterMode(display=False, custom_mapping=unknown_to_torch) as counter:
        work()
    return counter.get_total_flops()
