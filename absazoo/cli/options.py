"""Options that several commands share."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from absazoo.errors import UserError

Run = Annotated[str, Argument(metavar="RUN", help="A run folder or an MLflow run id.")]
Data = Annotated[str, Option("--dataset", metavar="DATA", help="See `absazoo datasets`.")]
Task = Annotated[str | None, Option("--task", metavar="category|term")]
Protocol = Annotated[
    str | None,
    Option("--protocol", metavar="official|spa_rj", help="spa_rj: that paper's four categories."),
]
Encoder = Annotated[
    str | None,
    Option(
        "--encoder",
        help="A Hugging Face name or folder, frozen:NAME, static:NAME, glove, or a vector file.",
    ),
]
Seed = Annotated[int | None, Option("--seed", help="Default: 0.")]
Epochs = Annotated[int | None, Option("--epochs", help="The most epochs to train.")]
Limit = Annotated[int | None, Option("--limit", help="Train on this many sentences.")]
Teachers = Annotated[
    list[str] | None,
    Option("--teacher", metavar="RUN", help="Learn from this finished run too; may be repeated."),
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting; may be repeated.")
]
Config = Annotated[Path | None, Option("--config", help="A TOML file of settings.")]
Device = Annotated[str | None, Option("--device", metavar="auto|cpu|cuda[:N]")]
Precision = Annotated[str | None, Option("--precision", metavar="auto|float32|bf16")]
PredictPrecision = Annotated[str | None, Option("--precision", metavar="auto|float32|bf16|int8")]
Jobs = Annotated[int | None, Option("--jobs", help="Work in this many processes at once.")]
Ray = Annotated[
    str | None, Option("--ray", metavar="HOST:PORT|auto", help="Work on a Ray cluster.")
]
Threads = Annotated[int | None, Option("--threads", help="Cores for each task.")]
Gpus = Annotated[float | None, Option("--gpus", help="On Ray: the share of a GPU for each task.")]
Out = Annotated[Path | None, Option("--out", help="A new folder for the result.")]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", help="A Python file that registers models.")
]


def given(assignments: list[str] | None = None, **options: Any) -> dict[str, Any]:
    """The `--set` assignments, and over them the options that the user gave."""
    settings = dict(map(_assignment, assignments or ()))
    return settings | {key: value for key, value in options.items() if value is not None}


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UserError(f"--set takes KEY=VALUE, not {text!r}.")
    if key in ("model", "dataset", "run", "config", "out"):
        raise UserError(f"{key} is not a setting: it has an argument or option of its own.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # a bare word needs no quotes
        return key, value


def load_plugins(files: list[Path] | None) -> None:
    for file in files or ():
        from absazoo.registry import load_plugin_file

        load_plugin_file(file)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))
