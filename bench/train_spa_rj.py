"""Training speed of SPA-RJ Net against the plain version, on the same shuffled MAMS batches."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from absazoo.batcher import Example
from absazoo.experiments.execute import build_scorer
from absazoo.experiments.plan import Plan, make_plan
from absazoo.training.batches import shuffled_batches
from absazoo.training.loop import batch_loss
from absazoo.training.optimiser import Optimiser
from absazoo_models.spa_rj import SpaRjConfig
from bench.machine import matrix_rate, precisions
from bench.pages import table
from bench.plain_spa_rj import PlainSpaRj, make_batch
from bench.timing import Tables, seconds_of

Step = Callable[[list[Example]], object]

_TIMED_STEPS = 8
_FLOP_PER_TOKEN = 6 * 85e6  # BERT-base's layers, forward and backward


def plain_step(plan: Plan) -> Step:
    config, schema = SpaRjConfig(**plan.config.model_dump()), plan.data.schema
    tokenizer = AutoTokenizer.from_pretrained(config.encoder)
    model = PlainSpaRj(config, AutoModel.from_pretrained(config.encoder), schema).train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=config.encoder_lr)

    def step(examples: list[Example]) -> None:
        model.loss(make_batch([it.sentence for it in examples], schema, tokenizer)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), config.clip_norm)
        optimiser.step()
        optimiser.zero_grad()

    return step


def tuned_step(plan: Plan, examples: list[Example]) -> Step:
    scorer = build_scorer(plan)
    optimiser = Optimiser(scorer.model.train(), 1000, scorer.batcher.pieces(examples))
    return lambda batch: optimiser.step(batch_loss(scorer, batch))


def measure(_: Namespace, __: Path) -> Tables:
    plans = {it: make_plan("spa_rj", "mams", precision=it, sort_window=1) for it in precisions()}
    plan = plans["float32"]
    examples = build_scorer(plan).batcher.prepare(plan.data.train)
    warm_up, *batches = shuffled_batches(examples, plan.config, np.random.default_rng(0))
    batches = batches[:_TIMED_STEPS]

    steps = [plain_step(plan), *(tuned_step(it, examples) for it in plans.values())]
    for step in steps:
        step(warm_up)
    # In turns, so that a noisy spell falls on all alike.
    seconds = np.sum([[seconds_of(step, batch) for step in steps] for batch in batches], 0)
    timed = [example for batch in batches for example in batch]
    work = _FLOP_PER_TOKEN * sum(len(it.rows["sentence"][0].pieces.ids) for it in timed)
    names = ["plain", *(f"absazoo, {it}" for it in plans)]
    rows = [
        (name, len(timed) / spent, f"{seconds[0] / spent:.1f}x", f"{work / spent / limit:.0%}")
        for name, spent, limit in zip(
            names, seconds, map(matrix_rate, ["float32", *plans]), strict=True
        )
    ]
    yield "training", table(["Version", "Sentences/s", "Ratio", "Of the matrix rate"], rows)
