"""What decides a run's result beside its settings and data, so that no stale work is reused."""

import ast
import inspect
import uuid
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from absazoo.encoders.names import local_path
from absazoo.encoders.parser import Parser
from absazoo.experiments.plan import Plan
from absazoo.storage import content_key, file_sha256


def fingerprint(plan: Plan) -> dict[str, str | None]:
    model: type = plan.entry.model
    teachers = content_key([teacher.uid for teacher in plan.teachers])
    return {
        "absazoo": version("absazoo"),
        "model code": _code_digest(model),
        "encoder files": _files_digest(plan.config.encoder),
        "parser": Parser().name if plan.entry.model.needs_parse else None,
        "precision": plan.hardware.precision,
    } | ({"teacher runs": teachers} if plan.teachers else {})


@cache
def _code_digest(model: type) -> str:
    """Of the model's module, and of those that it draws on. Comments and layout do not count."""
    try:
        own = inspect.getmodule(model)
        sources = [inspect.getsource(module) for module in _drawn_on(own)] if own else []
    except OSError, TypeError:
        sources = []
    if not sources:  # defined in a notebook, where there is no telling whether it changed
        return uuid.uuid4().hex
    return content_key(sorted(ast.unparse(ast.parse(source)) for source in sources))


def _drawn_on(own: ModuleType) -> list[ModuleType]:
    """`own`, and what it uses of its package, its folder, the built-in models and the layers."""
    packages = (own.__name__.partition(".")[0], "absazoo_models", "absazoo.nn")
    folder = Path(inspect.getfile(own)).parent

    def is_model_code(module: ModuleType) -> bool:
        file = getattr(module, "__file__", None) or ""
        in_package = any(f"{module.__name__}.".startswith(f"{it}.") for it in packages)
        return file.endswith(".py") and (in_package or Path(file).parent == folder)

    found = [own]
    for module in found:
        for used in map(inspect.getmodule, list(vars(module).values())):
            if used and used not in found and is_model_code(used):
                found.append(used)
    return found


def _files_digest(encoder: str) -> str | None:
    """A local encoder may change and keep its name."""
    if not (path := local_path(encoder)):
        return None
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    digests = [_sha256(file, file.stat().st_mtime_ns) for file in files if file.is_file()]
    return content_key(digests) if digests else None


@cache
def _sha256(file: Path, _modified: int) -> str:
    return file_sha256(file)
