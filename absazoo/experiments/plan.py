"""From a model's name and a user's options to every setting of a run."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import Field, field_validator

from absazoo.config import ModelConfig, Size
from absazoo.data.dataset import (
    DataOptions,
    Dataset,
    checksum,
    choose_task,
    load_dataset,
    load_test,
    name_of,
)
from absazoo.data.lessons import Lesson
from absazoo.data.records import Sentence, Splits
from absazoo.data.splits import sample
from absazoo.encoders.names import NO_ENCODER, family_of
from absazoo.errors import UserError, unknown
from absazoo.experiments.teachers import Teacher, find_teacher
from absazoo.inference.hardware import Hardware
from absazoo.model import FittedModel
from absazoo.registry import Entry, lookup
from absazoo.validation import validated

_FEWEST_STEPS = 200
_MOST_STRETCH = 4


class RunOptions(DataOptions):
    """The settings that belong to a run rather than to its model."""

    seed: Annotated[int, Field(ge=0, lt=1 << 32)] = 0
    limit: Size | None = None  # training sentences
    teachers: list[str] | None = None  # finished runs to distil
    test: bool = True
    device: str = "auto"
    precision: Literal["auto", "float32", "bf16"] = "auto"  # int8 cannot train

    @field_validator("teachers", mode="before")
    @classmethod
    def _as_names(cls, value: Any) -> Any:
        runs = value if isinstance(value, list | tuple) else [value] * (value is not None)
        return [str(it) if isinstance(it, Path) else it for it in runs] or None


@dataclass(frozen=True)
class Plan:
    entry: Entry
    options: RunOptions
    config: ModelConfig
    data: Dataset
    test: list[Sentence] | None  # only if the run is to score it
    hardware: Hardware
    teachers: list[Teacher]
    lessons: Sequence[Lesson] = ()  # theirs, once they have been asked

    @property
    def name(self) -> str:
        dataset = Path(self.options.dataset).stem
        return f"{self.entry.name}-{dataset}-{self.data.task}-seed{self.options.seed}"

    @property
    def adapted(self) -> bool:
        return self.data.task not in self.entry.model.paper.native_tasks

    @property
    def splits(self) -> Splits:
        test = {} if self.test is None else {"test": self.test}
        return {"train": self.data.train, "val": self.data.val} | test

    @cached_property
    def checksums(self) -> dict[str, str]:
        return {split: checksum(sentences) for split, sentences in self.splits.items()}

    def settings(self) -> dict[str, Any]:
        """All that decides the result, beside the model's name, the data and the machine."""
        left_out = {"dataset", "test", "device", "precision"}
        options = self.options.model_dump(mode="json", exclude=left_out, exclude_none=True)
        return options | self.config.model_dump(mode="json", exclude_none=True)

    def toml(self) -> str:
        """The settings as a file that `--config` takes."""
        return tomli_w.dumps(self.settings())


def make_plan(model: str, dataset: Any, config: str | Path | None = None, **options: Any) -> Plan:
    """Later wins: the model's defaults, the encoder's recipe, the model's, `config`, `options`."""
    entry = lookup(model)
    given = merged(config, options) | {"dataset": name_of(dataset)}
    known = RunOptions.model_fields | entry.config.model_fields
    for key in given.keys() - known.keys():
        raise unknown("setting", key, known)
    run_keys = given.keys() & RunOptions.model_fields.keys()
    run = validated(RunOptions, {key: given.pop(key) for key in run_keys})
    run = run.model_copy(update={"task": choose_task(run, entry.model.paper.native_tasks)})
    hardware = Hardware.choose(run.device, run.precision)
    if issubclass(entry.model, FittedModel):
        given["encoder"] = NO_ENCODER
    encoder = validated(entry.config, {**entry.preset, **given}).encoder
    data = load_dataset(run)
    if run.limit:
        data = replace(data, train=sample(data.train, run.limit))
    recipe = _recipe(entry, encoder, data.task)
    settings = validated(entry.config, {**recipe, **entry.preset, **given})
    if not given.keys() & {"epochs", "patience"} and not run.limit:
        settings = _stretched(settings, len(data.train))
    teachers = [find_teacher(name, data) for name in run.teachers or ()]
    test = load_test(run) if run.test else None
    return Plan(entry, run, settings, data, test, hardware, teachers)


def merged(config: str | Path | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a config file, and over them the options that were given."""
    given = {key: value for key, value in options.items() if value is not None}
    return (read_settings(Path(config)) if config else {}) | given


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"Could not read {path} as a UTF-8 TOML file: {error}") from error


def _recipe(entry: Entry, encoder: str, task: str) -> dict[str, Any]:
    family = family_of(encoder)
    if family == "none" and not issubclass(entry.model, FittedModel):
        raise UserError(f"{entry.name} needs an encoder.")
    if family == "vectors" and entry.model.needs_context:
        raise UserError(
            f"{entry.name} needs a contextual encoder such as BERT, and {encoder} is not one."
        )
    # A built-in model's variants share the recipe that is named after its file.
    own = _packaged("recipes", entry.plugin.removeprefix("absazoo_models.")).get(family, {})
    layers = [_packaged("encoders").get(family, {}), own, own.get(task, {})]
    return {key: it for layer in layers for key, it in layer.items() if not isinstance(it, Mapping)}


def _packaged(*names: str) -> dict[str, Any]:
    file = resources.files("absazoo.configs").joinpath("/".join(names) + ".toml")
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}


def _stretched(config: ModelConfig, sentences: int) -> ModelConfig:
    """Recipes count epochs of a benchmark. Small data needs more of them to take enough steps."""
    steps = config.epochs * math.ceil(sentences / config.batch_size)
    stretch = min(max(_FEWEST_STEPS / steps, 1), _MOST_STRETCH)
    longer = {key: round(getattr(config, key) * stretch) for key in ("epochs", "patience")}
    return config.model_copy(update=longer)
