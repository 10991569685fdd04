"""The command that searches a model's settings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import absazoo
from absazoo.cli import options as opt
from absazoo.errors import UserError

_Trials = Annotated[
    int | None,
    Option(help="The study's total, with earlier trials. Default: 20, or the whole grid."),
]
_Space = Annotated[
    list[str] | None,
    Option(
        "--space",
        metavar="KEY=VALUES",
        help="LOW:HIGH, LOW:HIGH:STEP, LOW:HIGH:log or A,B,C for any setting; may be repeated.",
    ),
]
_Grid = Annotated[bool, Option("--grid", help="Try every combination, and prune none.")]
_Out = Annotated[Path | None, Option("--out", help="The study's folder, new or to carry on.")]


def tune(
    model: Annotated[str, Argument(help="See `absazoo models`.")],
    dataset: opt.Data,
    trials: _Trials = None,
    space: _Space = None,
    grid: _Grid = False,
    task: opt.Task = None,
    encoder: opt.Encoder = None,
    protocol: opt.Protocol = None,
    seed: opt.Seed = None,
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
    no_test: Annotated[bool, Option("--no-test", hidden=True)] = False,  # always so
    out: _Out = None,
    plugins: opt.Plugins = None,
    as_json: opt.Json = False,
) -> None:
    """Search a model's settings for the best validation score. What you set stays fixed."""
    from absazoo.reports.tuning import show_search

    options = opt.given(settings, task=task, encoder=encoder, protocol=protocol, seed=seed)
    options |= opt.given(epochs=epochs, limit=limit, device=device, precision=precision)
    options |= opt.given(jobs=jobs, ray=ray, threads=threads, gpus=gpus, teachers=teachers)
    for key in options.keys() & {"trials", "space", "grid"}:
        raise UserError(f"{key} is not a setting: use --{key}.")
    ranges = dict(map(_range, space or ()))
    opt.load_plugins(plugins)
    result = absazoo.tune(
        model, dataset, trials=trials, config=config, out=out, space=ranges, grid=grid, **options
    )
    (opt.print_json if as_json else show_search)(result)


def _range(text: str) -> tuple[str, str]:
    key, equals, values = text.partition("=")
    if not equals:
        raise UserError(f"--space takes KEY=VALUES, such as alpha=1:2, not {text!r}.")
    return key.strip(), values.strip()


COMMANDS = (tune,)
