"""What a comparison found. As JSON it holds no dataset text. Scores lie between 0 and 1."""

from statistics import stdev
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, computed_field

from absazoo.data.records import Task
from absazoo.evaluation.exam import Prediction
from absazoo.evaluation.significance import Resampled, Uncertain

Verdict = Literal["better", "worse", "within noise", "needs more seeds"]

METRICS = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "aspect_robustness": "Aspect robustness"}


class Estimate(BaseModel):
    mean: float
    spread: float | None  # the seeds' standard deviation
    low: float  # of the 95% interval
    high: float

    @classmethod
    def of(cls, resampled: Resampled) -> Self:
        score, seeds = Uncertain(resampled), resampled.scores.tolist()
        return cls(
            mean=score.mean,
            spread=stdev(seeds) if len(seeds) > 1 else None,
            low=max(score.mean - score.margin(), 0),
            high=min(score.mean + score.margin(), 1),
        )


class Published(BaseModel):
    scores: dict[str, float]
    encoder: str
    source: str
    protocol: str
    note: str
    relative_to: str | None  # the scores are differences from the row of this name


class Run(BaseModel):
    seed: int
    run_dir: str
    scores: dict[str, float]
    right: str = ""  # for each label in turn, 1 if it was answered rightly and 0 if not
    faithfulness: dict[str, float] = {}
    best_epoch: int
    losses: list[float | None]
    val_accuracies: list[float]
    device_name: str
    precision: str
    threads: int
    versions: dict[str, str]

    @property
    def hardware(self) -> str:
        threads = "1 thread" if self.threads == 1 else f"{self.threads} threads"
        return f"{self.device_name}, {self.precision}, {threads}"


class Row(BaseModel):
    """One model in one table. If every seed failed, it has no runs, and keeps the defaults."""

    name: str
    model: str
    encoder: str
    adapted: bool
    settings: dict[str, Any]
    tuned: dict[str, Any] | None
    published: Published | None
    runs: list[Run]
    failed: dict[int, str]  # by seed
    estimates: dict[str, Estimate] = {}
    other_scores: dict[str, float] = {}  # means over the seeds, as are the next two
    faithfulness: dict[str, float] = {}
    slices: dict[str, dict[str, float]] = {}  # F1 by class, accuracy in the other cuts
    confusion: list[list[int]] = []  # summed over the seeds
    parameters: int | None = None
    train_sentences_per_second: float | None = None  # medians
    predict_sentences_per_second: float | None = None
    # For each label, the class that most seeds said, and how many did.
    votes: list[tuple[int, int]] = Field(default=[], exclude=True)


class Pair(BaseModel):
    """`model` minus `other`. The interval is of this pair alone; the verdict is from `p_holm`."""

    model: str
    other: str
    metric: str
    difference: float
    low: float
    high: float
    p: float
    p_holm: float
    verdict: Verdict

    def swapped(self) -> Pair:
        opposite = {"better": "worse", "worse": "better"}.get(self.verdict, self.verdict)
        gap = {"difference": -self.difference, "low": -self.high, "high": -self.low}
        names = {"model": self.other, "other": self.model}
        return self.model_copy(update=gap | names | {"verdict": opposite})


class Table(BaseModel):
    """Models that were trained, validated and scored on the same sentences, best first."""

    title: str
    dataset: str
    trained_on: str
    task: Task
    protocol: str
    split: str
    checksums: dict[str, str]  # of the splits of `trained_on`
    n: int = 0  # labels
    labels_checksum: str = ""  # of those that were scored, with their texts
    sentences: int = 0
    units: int = 0  # that are resampled whole
    unit_of: list[int] = []  # for each label
    trained_on_removed: int | None = None  # sentences, where `dataset` is another
    unanswerable: int = 0  # labels of a category or class that training lacked
    classes: list[str] = []
    slice_sizes: dict[str, dict[str, int]] = {}
    rows: list[Row] = []
    pairs: list[Pair] = []
    labels: list[Prediction] = Field(default=[], exclude=True)

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.runs]

    @property
    def metrics(self) -> list[str]:
        return list(self.rows[0].estimates or ("accuracy", "macro_f1"))

    def pair(self, model: str, other: str, metric: str) -> Pair | None:
        for pair in self.pairs:
            if pair.metric == metric and {pair.model, pair.other} == {model, other}:
                return pair if pair.model == model else pair.swapped()
        return None


class Comparison(BaseModel):
    title: str
    about: str
    tuning_trials: int | None
    report: str
    mlflow_run_id: str | None
    tables: list[Table]
    asked: list[str]  # digests, by which a later comparison is known to extend this one

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rows(self) -> list[dict[str, Any]]:
        """Every table's rows, flat."""
        return [_flat(table, row) for table in self.tables for row in table.rows]


def _flat(table: Table, row: Row) -> dict[str, Any]:
    flat = row.model_dump(include={"name", "model", "encoder", "adapted"})
    flat |= table.model_dump(include={"dataset", "trained_on", "task", "protocol", "split", "n"})
    flat |= {"seeds": len(row.runs), "failed_seeds": len(row.failed)}
    for metric in table.metrics:
        found = row.estimates.get(metric)
        flat[metric] = found and found.mean
        flat |= {f"{metric}_{it}": found and getattr(found, it) for it in ("spread", "low", "high")}
    flat |= row.model_dump(
        include={"parameters", "train_sentences_per_second", "predict_sentences_per_second"}
    )
    if published := row.published:
        flat |= {f"published_{metric}": score for metric, score in published.scores.items()}
        flat |= {f"published_{key}": it for key, it in published if key != "scores"}
    return flat
