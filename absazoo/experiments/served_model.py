"""The entry point of an exported model. MLflow copies this file into it, and runs it on loading."""

import importlib
import json
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

import absazoo
from absazoo.inference.saved_model import MANIFEST
from absazoo.registry import load_plugin_file


class ServedModel(PythonModel):
    _skip_type_hint_validation = True  # the signature is given on export

    def load_context(self, context: Any) -> None:
        folder = Path(context.artifacts["model"])
        if "plugin" in context.artifacts:
            load_plugin_file(Path(context.artifacts["plugin"]))
        else:  # its package is in the export, where no entry point announces it
            importlib.import_module(json.loads((folder / MANIFEST).read_bytes())["plugin"])
        self.predictor = absazoo.load(folder)

    def predict(self, context: Any, model_input: Any, params: Any = None) -> Any:
        try:
            return self.predictor.predict(model_input, (params or {}).get("aspects"))
        except absazoo.UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from error


set_model(ServedModel())
