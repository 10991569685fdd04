"""The commands that list models and datasets."""

from typing import Annotated

from typer import Argument

from absazoo.cli import options as opt


def models(plugins: opt.Plugins = None, as_json: opt.Json = False) -> None:
    """List the models: paper, tasks, needs, and what each implementation is based on."""
    from absazoo.reports.models import describe_models, show_models

    opt.load_plugins(plugins)
    (opt.print_json if as_json else show_models)(describe_models())


def datasets(
    dataset: Annotated[str | None, Argument(metavar="[DATA]")] = None,
    task: opt.Task = None,
    protocol: opt.Protocol = None,
    settings: opt.Set = None,
    as_json: opt.Json = False,
) -> None:
    """List the datasets; or count and check one, or a file or folder of your own."""
    from absazoo.data.dataset import DataOptions
    from absazoo.data.summary import list_datasets, summarise
    from absazoo.reports.datasets import show_datasets, show_summary
    from absazoo.validation import validated

    if dataset is None:
        (opt.print_json if as_json else show_datasets)(list_datasets())
    else:
        options = opt.given(settings, dataset=dataset, task=task, protocol=protocol)
        (opt.print_json if as_json else show_summary)(summarise(validated(DataOptions, options)))


COMMANDS = (models, datasets)
