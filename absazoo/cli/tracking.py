"""The commands for MLflow."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from absazoo.cli import options as opt


def log(
    folders: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    as_json: opt.Json = False,
) -> None:
    """Put run folders that were made elsewhere into MLflow."""
    from absazoo.experiments.tracking import log_folder
    from absazoo.reports.terminal import say

    resolved = [folder.resolve() for folder in folders]
    logged = [{"run_dir": str(it), "mlflow_run_id": log_folder(it)} for it in resolved]
    if as_json:
        opt.print_json(logged)
    else:
        say("\n".join(f"{run['mlflow_run_id']}  {run['run_dir']}" for run in logged))


def ui(port: Annotated[int, Option(min=1, max=65535)] = 5000) -> None:
    """Serve MLflow's UI on this workspace, to this machine only."""
    from absazoo.experiments.ui import serve_ui

    serve_ui(port)


COMMANDS = (log, ui)
