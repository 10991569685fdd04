"""Aspect-based sentiment models behind one interface, compared on equal terms."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from absazoo.errors import UserError

if TYPE_CHECKING:
    from absazoo.experiments.compare import compare
    from absazoo.experiments.evaluate import evaluate
    from absazoo.experiments.run import run
    from absazoo.experiments.tune import tune
    from absazoo.experiments.workspace import load
    from absazoo.registry import register

__all__ = ["UserError", "compare", "evaluate", "load", "register", "run", "tune"]

# These libraries read their switches on import, so they are set before any of them loads.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_HOME_OF = {
    "compare": "absazoo.experiments.compare",
    "tune": "absazoo.experiments.tune",
    "evaluate": "absazoo.experiments.evaluate",
    "load": "absazoo.experiments.workspace",
    "register": "absazoo.registry",
    "run": "absazoo.experiments.run",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import absazoo` loads no heavy library."""
    if name not in _HOME_OF:
        raise AttributeError(f"module 'absazoo' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOME_OF[name]), name)
