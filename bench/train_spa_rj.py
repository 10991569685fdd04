"""Training speed of SPA-RJ Net against the plain version, on the same shuffled MAMS batches."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.utils._pytree import tree_map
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


def plain_step(plan: Plan, batches: list[list[Example]]) -> Step:
    """The batches are tokenised beforehand, as absazoo's are."""
    config, schema = SpaRjConfig(**plan.config.model_dump()), plan.data.schema
    tokenizer = AutoTokenizer.from_pretrained(config.encoder)
    model = PlainSpaRj(config, AutoModel.from_pretrained(config.encoder), schema)
    model.to(plan.hardware.device).train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=config.encoder_lr)
    made = {id(it): make_batch([e.sentence for e in it], schema, tokenizer) for it in batches}

    def step(examples: list[Example]) -> None:
        model.loss(tree_map(lambda it: it.to(plan.hardware.device), made[id(examples)])).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), config.clip_norm)
        optimiser.step()
        optimiser.zero_grad()

    return step


def tuned_step(plan: Plan, examples: list[Example]) -> Step:
    scorer = build_scorer(plan)
    optimiser = Optimiser(scorer.model.train(), 1000, scorer.batcher.pieces(examples))
    return lambda batch: optimiser.step(batch_loss(scorer, batch))


def measure(options: Namespace, _: Path) -> Tables:
    plans = {it: make_plan("spa_rj", "mams", precision=it, sort_window=1) for it in precisions()}
    plan = plans["float32"]
    examples = build_scorer(plan).batcher.prepare(plan.data.train)
    epoch = shuffled_batches(examples, plan.config, np.random.default_rng(0))
    # A GPU overlaps one step with the next, so there a turn is a whole epoch.
    warm_up, *turns = [epoch] * 2 if options.gpu else [[it] for it in epoch[: 1 + _TIMED_STEPS]]

    def seconds_each(turn: list[list[Example]]) -> list[float]:
        return [seconds_of(list, map(step, turn)) for step in steps]

    steps = [plain_step(plan, epoch), *(tuned_step(it, examples) for it in plans.values())]
    seconds_each(warm_up)
    seconds = np.sum([*map(seconds_each, turns)], 0)  # so that a noisy spell falls on all alike
    timed = [example for turn in turns for batch in turn for example in batch]
    work = _FLOP_PER_TOKEN * sum(len(it.rows["sentence"][0].pieces.ids) for it in timed)
    names = ["plain", *(f"absazoo, {it}" for it in plans)]
    rows = [
        (name, len(timed) / spent, f"{seconds[0] / spent:.1f}x", f"{work / spent / limit:.0%}")
        for name, spent, limit in zip(
            names, seconds, map(matrix_rate, ["float32", *plans]), strict=True
        )
    ]
    yield "training", table(["Version", "Sentences/s", "Ratio", "Of the matrix rate"], rows)
