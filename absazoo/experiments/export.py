"""`absazoo export`: a run as an MLflow model, made from code and so with no pickle."""

import logging
import re
import sys
import uuid
import warnings
from collections.abc import Sequence
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

from mlflow import pyfunc
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from absazoo.errors import UserError
from absazoo.experiments import workspace
from absazoo.experiments.mlflow_store import connect
from absazoo.experiments.tracking import log_folder
from absazoo.registry import load_plugin_file
from absazoo.storage import atomic

_SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec("string", "text"), ColSpec("string", "aspect", required=False)]),
    params=ParamSchema([ParamSpec("aspects", "string", [], (-1,))]),
)


def export_run(
    run: str, out: Path | None, register: str | None, plugins: Sequence[Path]
) -> dict[str, Any]:
    for file in plugins:
        load_plugin_file(file)
    predictor = workspace.load(run, "cpu")
    run_id = log_folder(predictor.folder.parent) if register else None
    folder = workspace.new_run_folder(predictor.manifest.model, out)
    if out is None:
        folder = workspace.home() / "exports" / folder.name
    artifacts = {"model": str(predictor.folder)}
    # The code travels with the weights, so the export does not change when absazoo does.
    code = [_source_of("absazoo")]
    plugin = _source_of(predictor.manifest.plugin.partition(".")[0])
    if plugin in (file.resolve() for file in plugins):
        artifacts["plugin"] = str(plugin)
    else:
        code.append(plugin)
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    # MLflow warns of type hints and an input example, which a given signature makes needless.
    with atomic(folder) as draft, warnings.catch_warnings(record=True):
        pyfunc.save_model(
            str(draft),
            python_model=str(Path(__file__).with_name("served_model.py")),
            artifacts=artifacts,
            code_paths=list(map(str, code)),
            signature=_SIGNATURE,
            pip_requirements=_requirements(),
        )
        uri = _register(draft, register, run_id) if register and run_id else str(folder)
    return {"model_dir": str(folder), "model_uri": uri}


def _source_of(module: str) -> Path:
    file = Path(sys.modules[module].__file__ or "").resolve()
    return file.parent if file.name == "__init__.py" else file


def _requirements() -> list[str]:
    """absazoo's dependencies, at the versions installed here."""
    needed = (it for it in requires("absazoo") or () if "extra ==" not in it)
    names = (re.split(r"[^\w.-]", requirement)[0] for requirement in needed)
    return [f"{name}=={version(name).partition('+')[0]}" for name in names]


def _register(folder: Path, name: str, run_id: str) -> str:
    """The registry gets a copy of its own, as an artifact of the run."""
    client, _ = connect()
    try:
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        place = f"exports/{uuid.uuid4().hex[:8]}"
        client.log_artifacts(run_id, str(folder), place)
        source = f"{client.get_run(run_id).info.artifact_uri}/{place}"
        return f"models:/{name}/{client.create_model_version(name, source, run_id).version}"
    except MlflowException as error:
        raise UserError(f"MLflow could not register {name!r}: {error.message}") from error
