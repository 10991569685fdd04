"""Finding models by name: the `absazoo.models` entry points, and plugin files."""

import importlib
import importlib.util
import logging
import pkgutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from absazoo.config import ModelConfig
from absazoo.errors import UserError, unknown
from absazoo.model import Model, Paper

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    name: str
    model: type[Model]
    config: type[ModelConfig]
    about: str
    preset: Mapping[str, Any]  # how this name differs from the config's defaults

    @property
    def plugin(self) -> str:
        return self.model.__module__


_entries: dict[str, Entry] = {}


def register[ModelClass: type[Model]](
    name: str, config: type[ModelConfig], about: str = "", **preset: Any
) -> Callable[[ModelClass], ModelClass]:
    """Name a model class. Stack it to name variants: `preset` changes the config's defaults."""

    def add(model: ModelClass) -> ModelClass:
        taken = _entries.get(name)
        if taken and taken.plugin != model.__module__:  # a notebook may define its model again
            raise UserError(f"The model name {name!r} is already taken by {taken.plugin}.")
        if not isinstance(getattr(model, "paper", None), Paper):
            raise UserError(f"{model.__name__} must set `paper = Paper(...)`.")
        _entries[name] = Entry(name, model, config, about, preset)
        return model

    return add


def adopt(entry: Entry) -> None:
    """Know a model that was registered in another process."""
    _discover()
    _entries[entry.name] = entry


def entries() -> dict[str, Entry]:
    _discover()
    return dict(sorted(_entries.items()))


def lookup(name: str) -> Entry:
    known = entries()
    if name not in known:
        raise unknown("model", name, known)
    return known[name]


def load_plugin_file(path: Path) -> None:
    """Run a Python file that registers models."""
    _discover()
    spec = importlib.util.spec_from_file_location(f"absazoo_plugin_{path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise UserError(f"The plugin {path} is not a Python file.")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise UserError(f"The plugin {path} failed to load: {error!r}") from error


@cache
def _discover() -> None:
    points = entry_points(group="absazoo.models")
    # Built-in models go first, so that a clash of names is the newcomer's failure.
    for point in sorted(points, key=lambda point: (point.name != "builtin", point.name)):
        package = _import_plugin(point.module)
        for module in pkgutil.iter_modules(getattr(package, "__path__", [])):
            _import_plugin(f"{point.module}.{module.name}")


def _import_plugin(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except Exception as error:
        _log.warning("The plugin %s failed to load, and is skipped: %r", name, error)
        return None
