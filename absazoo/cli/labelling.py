"""The commands that put a trained model to use."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import absazoo
from absazoo.cli import options as opt
from absazoo.errors import UserError

Texts = Annotated[list[str] | None, Option("--text", help="A review; may be repeated.")]
Aspects = Annotated[
    list[str] | None,
    Option(
        "--aspect", help="A category or term to ask about; may be repeated. Default: find them."
    ),
]


def predict(
    run: opt.Run,
    source: Annotated[
        str | None, Argument(metavar="[INPUT]", help="A file of reviews, or - for standard input.")
    ] = None,
    texts: Texts = None,
    aspects: Aspects = None,
    output: Annotated[
        Path | None, Option(help="A new .csv, .xlsx, .jsonl, .json or .parquet file.")
    ] = None,
    report: Annotated[Path | None, Option(help="A new .html file: a chart and quotes.")] = None,
    settings: opt.Set = None,
    device: opt.Device = None,
    precision: opt.PredictPrecision = None,
    jobs: opt.Jobs = None,
    ray: opt.Ray = None,
    threads: opt.Threads = None,
    gpus: opt.Gpus = None,
    plugins: opt.Plugins = None,
    as_json: opt.Json = False,
) -> None:
    """Label reviews. If it is interrupted, the same command carries on."""
    if not (given := texts or source) or (texts and source):
        raise UserError("Give either a file of reviews (- for standard input) or --text.")
    from absazoo.experiments.predict import Files, Job
    from absazoo.experiments.workers import open_workers
    from absazoo.inference.writers import json_array
    from absazoo.reports.predictions import show_records, show_tally
    from absazoo.reports.terminal import say

    files = Files.checked(output, report)
    opt.load_plugins(plugins)
    options = opt.given(device=device, precision=precision)
    options |= opt.given(jobs=jobs, ray=ray, threads=threads, gpus=gpus)
    with open_workers(options) as workers:
        job = Job(absazoo.load(run, **options), given, aspects or (), opt.given(settings), files)
        printer = nullcontext(None if files.paths else show_records)
        with json_array(sys.stdout) if as_json else printer as show:
            tally = job.run(workers, show)
    if tally and files.paths:
        if not as_json:
            show_tally(tally)
        say(tally.summary(), stderr=True)
        if calibration := job.calibration():
            say("Calibration error on the run's {} data: {:.1%}.".format(*calibration), stderr=True)
    for path in files.paths:
        say(f"{'Saved' if tally else 'Already finished:'} {path}", stderr=True)


def explain(
    runs: Annotated[
        list[str], Argument(metavar="RUN...", help="Several runs are shown side by side.")
    ],
    texts: Annotated[list[str], Option("--text", help="A review; may be repeated.")],
    aspects: Aspects = None,
    output: Annotated[Path | None, Option(help="A new .html file.")] = None,
    device: opt.Device = None,
    precision: opt.PredictPrecision = None,
    plugins: opt.Plugins = None,
    as_json: opt.Json = False,
) -> None:
    """Show the words that a model attends to, as a heat map."""
    from absazoo.experiments.destinations import page_destination, publish_page
    from absazoo.inference.explanation import explain, titles
    from absazoo.reports.heat_map import describe_cases, render_cases, show_cases
    from absazoo.reports.terminal import say
    from absazoo.storage import content_key

    path = output and page_destination(output)
    opt.load_plugins(plugins)
    predictors = [absazoo.load(it, **opt.given(device=device, precision=precision)) for it in runs]
    cases, names = explain(predictors, texts, aspects or ()), titles(predictors)
    if path:
        page = render_cases(cases, names)
        publish_page(page, path, job=content_key(page))
        say(f"Saved {path}", stderr=True)
    if as_json:
        opt.print_json(describe_cases(cases, names))
    else:
        show_cases(cases, names)


def export(
    run: opt.Run,
    out: opt.Out = None,
    register: Annotated[
        str | None, Option(metavar="NAME", help="Add it to MLflow's registry under this name.")
    ] = None,
    plugins: opt.Plugins = None,
    as_json: opt.Json = False,
) -> None:
    """Make a run an MLflow model, for `mlflow models serve` and MLflow's registry."""
    import shlex

    from absazoo.experiments.export import export_run
    from absazoo.reports.terminal import say

    exported = export_run(run, out, register, plugins or ())
    if as_json:
        opt.print_json(exported)
        return
    folder = exported["model_dir"]
    say(f"Saved in {folder}" + (f"\nRegistered as {exported['model_uri']}" if register else ""))
    say(f"Serve it: mlflow models serve --env-manager local -m {shlex.quote(folder)}")


COMMANDS = (predict, explain, export)
