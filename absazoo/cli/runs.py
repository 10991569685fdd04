"""The commands that train and score one model."""

from typing import Annotated

from typer import Argument, Option

import absazoo
from absazoo.cli import options as opt


def run(
    model: Annotated[str, Argument(help="See `absazoo models`.")],
    dataset: opt.Data,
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
    no_test: Annotated[bool, Option("--no-test", help="Leave the test split unread.")] = False,
    out: opt.Out = None,
    plugins: opt.Plugins = None,
    as_json: opt.Json = False,
) -> None:
    """Train a model, choose its epoch on validation, test it once, save it and log it."""
    from absazoo.reports.terminal import show_run

    options = opt.given(
        settings,
        task=task,
        encoder=encoder,
        protocol=protocol,
        seed=seed,
        epochs=epochs,
        limit=limit,
        teachers=teachers,
        device=device,
        precision=precision,
        test=False if no_test else None,
    )
    opt.load_plugins(plugins)
    result = absazoo.run(model, dataset, config=config, out=out, **options)
    (opt.print_json if as_json else show_run)(result)


def evaluate(
    run: opt.Run,
    dataset: opt.Data,
    split: Annotated[str, Option(metavar="test|val")] = "test",
    task: opt.Task = None,
    protocol: opt.Protocol = None,
    settings: opt.Set = None,
    device: opt.Device = None,
    precision: opt.PredictPrecision = None,
    plugins: opt.Plugins = None,
    as_json: opt.Json = False,
) -> None:
    """Score a saved model on labelled data."""
    from absazoo.reports.terminal import say, show_scores

    options = opt.given(
        settings, split=split, task=task, protocol=protocol, device=device, precision=precision
    )
    opt.load_plugins(plugins)
    scores = absazoo.evaluate(run, dataset, **options)
    if as_json:
        opt.print_json(scores)
    else:
        say(f"{scores['model']} on {scores['dataset']}\nEncoder: {scores['encoder']}")
        show_scores({scores["split"]: scores})


COMMANDS = (run, evaluate)
