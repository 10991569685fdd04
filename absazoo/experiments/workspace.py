"""The folder that holds MLflow's database and the runs, and finding a run in it."""

import os
import re
import uuid
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from absazoo.errors import UserError

if TYPE_CHECKING:
    from absazoo.inference.hardware import Precision
    from absazoo.inference.predictor import Predictor


def home() -> Path:
    return Path(os.environ.get("ABSAZOO_HOME") or "absazoo-runs").expanduser().resolve()


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{(home() / 'mlflow.db').as_posix()}"


def new_run_folder(name: str, out: str | Path | None) -> Path:
    """Where a run will be saved. Nothing that is there is ever overwritten."""
    if out is None:
        return home() / "runs" / f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    folder = Path(out).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists and is not empty. Choose another --out.")
    return folder


def find_run(run: str | Path) -> Path:
    """The folder that `run` names, by its path or by its MLflow run id."""
    folder = Path(run).expanduser()
    if folder.is_dir():
        return folder.resolve()
    if not re.fullmatch(r"[0-9a-f]{32}", str(run)):
        raise UserError(f"{run} is neither a run folder nor an MLflow run id.")
    from absazoo.experiments.tracking import folder_of_run

    return folder_of_run(str(run))


def load(run: str | Path, device: str = "auto", precision: Precision = "auto") -> Predictor:
    """Open a trained model by its run folder, the `model` folder in that, or its MLflow run id."""
    from absazoo.inference.hardware import Hardware
    from absazoo.inference.predictor import Predictor
    from absazoo.inference.saved_model import MANIFEST

    folder = find_run(run)
    for candidate in (folder / "model", folder):
        if (candidate / MANIFEST).is_file():
            return Predictor(candidate, Hardware.choose(device, precision))
    raise UserError(f"{folder} holds no saved model: it has no model/{MANIFEST}.")
