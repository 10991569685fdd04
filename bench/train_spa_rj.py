"""Training speed of SPA-RJ Net against the plain version, on the same shuffled MAMS batches."""

import argparse
import json
import time
from collections.abc import Callable

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from absazoo.batcher import Example
from absazoo.encoders.names import BERT_BASE
from absazoo.experiments.execute import build_scorer
from absazoo.experiments.plan import Plan, make_plan
from absazoo.inference.hardware import has_bf16
from absazoo.training.batches import shuffled_batches
from absazoo.training.loop import batch_loss
from absazoo.training.optimiser import Optimiser
from absazoo_models.spa_rj import SpaRjConfig
from bench.plain_spa_rj import PlainSpaRj, make_batch

Step = Callable[[list[Example]], object]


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


def tuned_step(plan: Plan) -> Step:
    scorer = build_scorer(plan)
    optimiser = Optimiser(scorer.model.train(), total_steps=1000)
    return lambda examples: optimiser.step(batch_loss(scorer, examples))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=BERT_BASE)
    parser.add_argument("--steps", type=int, default=8, help="timed, after one to warm up")
    arguments = parser.parse_args()

    precisions = ["float32", *(["bf16"] if has_bf16(torch.device("cpu")) else [])]
    settings = {"encoder": arguments.encoder, "device": "cpu", "sort_window": 1}
    plans = {it: make_plan("spa_rj", "mams", precision=it, **settings) for it in precisions}
    plan = plans["float32"]
    examples = build_scorer(plan).batcher.prepare(plan.data.train)
    batches = shuffled_batches(examples, plan.config, np.random.default_rng(0))
    batches = batches[: 1 + arguments.steps]

    steps = {"plain": plain_step(plan)} | {name: tuned_step(it) for name, it in plans.items()}
    seconds = dict.fromkeys(steps, 0.0)
    for number, batch in enumerate(batches):
        for name, step in steps.items():  # in turns, so that a noisy spell falls on all alike
            started = time.perf_counter()
            step(batch)
            seconds[name] += time.perf_counter() - started if number else 0
    sentences = sum(map(len, batches[1:]))
    rows = {
        name: {"sentences_per_second": sentences / spent, "ratio": seconds["plain"] / spent}
        for name, spent in seconds.items()
    }
    machine = {"cpu": plan.hardware.name, "threads": torch.get_num_threads()}
    print(json.dumps(machine | {"torch": torch.__version__} | vars(arguments) | rows, indent=2))


if __name__ == "__main__":
    main()
