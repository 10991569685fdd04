"""The command that compares models."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import absazoo
from absazoo.cli import options as opt

_Models = Annotated[
    list[str] | None,
    Argument(
        metavar="[MODEL|RUN]...",
        help="Names, variants such as spa_rj:alpha=1.5,gamma=0.3, or finished runs.",
    ),
]
_Datasets = Annotated[
    list[str] | None,
    Option("--dataset", metavar="DATA", help="See `absazoo datasets`; may be repeated."),
]
_Seeds = Annotated[int | None, Option(help="Runs of each model. Default: 3, or the suite's.")]
_Seed = Annotated[int | None, Option(help="The first seed. Default: 0.")]
_Suite = Annotated[
    str | None, Option(metavar="NAME|FILE", help="A table of models; see `absazoo suites`.")
]
_Tune = Annotated[int | None, Option(metavar="N", help="Tune each model first, with N trials.")]
_TestOn = Annotated[
    list[str] | None,
    Option(metavar="DATA", help="Also score on this dataset's test split; may be repeated."),
]
_Out = Annotated[Path | None, Option(help="The report's folder: a new one, or one to extend.")]


def compare(
    models: _Models = None,
    dataset: _Datasets = None,
    seeds: _Seeds = None,
    suite: _Suite = None,
    tune: _Tune = None,
    test_on: _TestOn = None,
    task: opt.Task = None,
    encoder: opt.Encoder = None,
    protocol: opt.Protocol = None,
    seed: _Seed = None,
    epochs: opt.Epochs = None,
    limit: opt.Limit = None,
    teachers: opt.Teachers = None,
    settings: opt.Set = None,
    config: opt.Config = None,
    device: opt.Device = None,
    precision: opt.Precision = None,
    jobs: opt.Jobs = None,
    ray: opt.Ray = None,
    threads: opt.Threads = None,
    gpus: opt.Gpus = None,
    no_test: Annotated[bool, Option("--no-test", help="Compare on validation data.")] = False,
    out: _Out = None,
    plugins: opt.Plugins = None,
    as_json: opt.Json = False,
) -> None:
    """Rank models over several seeds, test their differences, and write a report."""
    from absazoo.reports.comparison.terminal import show_comparison

    options = opt.given(settings, seeds=seeds, suite=suite, tune=tune, test_on=test_on, seed=seed)
    options |= opt.given(task=task, encoder=encoder, protocol=protocol, epochs=epochs, limit=limit)
    options |= opt.given(device=device, precision=precision, test=False if no_test else None)
    options |= opt.given(jobs=jobs, ray=ray, threads=threads, gpus=gpus, teachers=teachers)
    opt.load_plugins(plugins)
    competitors = [_variant(text) or text for text in models or ()]
    result = absazoo.compare(competitors, dataset or (), config=config, out=out, **options)
    (opt.print_json if as_json else show_comparison)(result)


def suites(as_json: opt.Json = False) -> None:
    """List the tables that `compare --suite` can rerun."""
    from absazoo.experiments.compare.suites import describe_suites
    from absazoo.reports.comparison.terminal import show_suites

    (opt.print_json if as_json else show_suites)(describe_suites())


def _variant(text: str) -> dict[str, Any] | None:
    if not (match := re.fullmatch(r"([\w.-]+):(\w+\s*=.*)", text)):
        return None
    return {"model": match[1], "settings": opt.given(re.split(r",(?=\s*\w+\s*=)", match[2]))}


COMMANDS = (compare, suites)
