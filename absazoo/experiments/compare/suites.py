"""A suite: which models meet on which data, and what was published about them."""

from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from absazoo.data.records import Task
from absazoo.errors import unknown
from absazoo.experiments.plan import read_settings
from absazoo.reports.comparison.results import Published
from absazoo.validation import validated

Percentages = Annotated[list[float], Field(min_length=1, max_length=2)]  # accuracy, macro-F1


class Figures(BaseModel):
    """A model's published scores, by task and dataset."""

    model_config = ConfigDict(extra="forbid")

    encoder: str
    source: str | None = None  # if not the suite's
    note: str = ""
    relative_to: str | None = None  # the figures are differences from the entrant of this name
    category: dict[str, Percentages] = {}
    term: dict[str, Percentages] = {}


class Entrant(BaseModel):
    """A model, or a variant of it. Its own settings win over those of the whole comparison."""

    model_config = ConfigDict(extra="forbid")

    model: str
    name: str = ""
    settings: dict[str, Any] = {}
    published: Figures | None = None

    @model_validator(mode="after")
    def _named(self) -> Self:
        self.name = self.name or variant_name(self.model, self.settings)
        return self


class Suite(BaseModel):
    model_config = ConfigDict(extra="forbid")

    about: str = ""
    source: str = ""
    published_protocol: str = ""
    datasets: list[str] = []
    tasks: list[Task] = []  # if none, one is chosen for each dataset
    test_on: list[str] = []
    seeds: int = 3
    settings: dict[str, Any] = {}
    models: list[Entrant] = []

    def published(self, entrant: Entrant, dataset: str, task: Task) -> Published | None:
        figures = entrant.published
        if not figures or dataset not in (scores := getattr(figures, task)):
            return None
        shares = (round(score / 100, 6) for score in scores[dataset])
        return Published(
            scores=dict(zip(("accuracy", "macro_f1"), shares, strict=False)),
            encoder=figures.encoder,
            source=figures.source or self.source,
            protocol=self.published_protocol,
            note=figures.note,
            relative_to=figures.relative_to,
        )


def variant_name(model: str, settings: dict[str, Any]) -> str:
    """As the command line takes it: `spa_rj:alpha=1.5,gamma=0.3`."""
    changes = ",".join(f"{key}={value}" for key, value in settings.items())
    return f"{model}:{changes}" if changes else model


def load_suite(name: str | Path) -> Suite:
    """One of the packaged suites, or a TOML file."""
    if str(name).endswith(".toml"):
        return validated(Suite, read_settings(Path(name).expanduser()))
    files = _packaged()
    if str(name) not in files:
        raise unknown("suite", str(name), files)
    return load_suite(files[str(name)])


def describe_suites() -> list[dict[str, Any]]:
    suites = {name: load_suite(name) for name in _packaged()}
    return [
        {"name": name, "models": [entrant.name for entrant in suite.models]}
        | suite.model_dump(include={"about", "source", "datasets", "seeds"})
        for name, suite in suites.items()
    ]


def _packaged() -> dict[str, Path]:
    folder = Path(str(resources.files("absazoo.configs") / "suites"))
    return {file.stem: file for file in sorted(folder.glob("*.toml"))}
