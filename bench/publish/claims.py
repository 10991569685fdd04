"""Claims that one model beats another, judged by the records."""

import math
import tomllib
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal

from pydantic import BaseModel, ConfigDict

from absazoo.evaluation.significance import LEVEL, Uncertain
from bench.publish.records import RECORDS, Record, Row


class Claim(BaseModel):
    """Models are named as RECORD/ROW. The gain is a mean over the datasets of their records."""

    model_config = ConfigDict(extra="forbid")

    says: str
    model: str
    beats: list[str]  # the most accurate of these is the rival
    dataset: str | None = None  # only this one
    metric: Literal["accuracy", "faithfulness"] = "accuracy"


@dataclass(frozen=True)
class Finding:
    claim: Claim
    pairs: list[tuple[Row, Row]]  # the model and its rival, on each dataset
    gain: float
    margin: float  # half the 95% interval
    published: float | None

    @property
    def seeds(self) -> int:
        return min(len(row.runs) for pair in self.pairs for row in pair)

    @property
    def verdict(self) -> str:
        low, high = self.gain - self.margin, self.gain + self.margin
        falls_short = self.published is not None and high < self.published
        if high < 0:
            return "contradicted"
        if low > 0:
            return "confirmed, but smaller" if falls_short else "confirmed"
        return "contradicted in size" if falls_short else "within noise"


def read_claims() -> dict[str, list[Claim]]:
    groups = tomllib.loads((RECORDS / "claims.toml").read_text("utf-8"))
    return {name: [Claim(**it) for it in claims] for name, claims in groups.items()}


def judge(claim: Claim, records: dict[str, Record]) -> Finding:
    pairs = []
    for row in _rows(claim.model, claim.dataset, records):
        rivals = [_beside(row, name, records) for name in claim.beats]
        pairs.append((row, max(rivals, key=lambda it: it.mean_accuracy)))
    measure = _accuracy_gain if claim.metric == "accuracy" else _faithfulness_gain
    gains, margins = zip(*(measure(*pair) for pair in pairs), strict=True)
    printed = [gain for pair in pairs if (gain := _published_gain(*pair)) is not None]
    is_published = claim.metric == "accuracy" and len(printed) == len(pairs)
    margin = math.hypot(*margins) / len(pairs)  # the datasets' test sentences and runs are apart
    return Finding(claim, pairs, fmean(gains), margin, fmean(printed) if is_published else None)


def _rows(name: str, dataset: str | None, records: dict[str, Record]) -> list[Row]:
    record, _, row = name.partition("/")
    return [it.rows[row] for it in records[record] if dataset in (None, it.labels.dataset)]


def _beside(row: Row, name: str, records: dict[str, Record]) -> Row:
    for rival in _rows(name, row.labels.dataset, records):
        if rival.labels == row.labels:
            return rival
    raise ValueError(f"{name} was not scored on the labels of {row.first.name}.")


def _accuracy_gain(row: Row, rival: Row) -> tuple[float, float]:
    gain = Uncertain(row.accuracy, rival.accuracy)
    return gain.mean, gain.margin()


def _faithfulness_gain(row: Row, rival: Row) -> tuple[float, float]:
    """In how much more the attended words matter than random ones. The errors are unpaired."""
    gaps, errors = [], []
    for probes in ([run.faithfulness for run in it.runs] for it in (row, rival)):
        gaps.append(fmean(it["attended_drop"] - it["random_drop"] for it in probes))
        errors.append(fmean(it["gap_error"] for it in probes))
    return gaps[0] - gaps[1], NormalDist().inv_cdf(1 - LEVEL / 2) * math.hypot(*errors)


def _published_gain(row: Row, rival: Row) -> float | None:
    ours, theirs = row.published, rival.published
    if theirs and theirs.relative_to == row.first.name:
        return -theirs.scores["accuracy"]
    if ours and theirs and ours.protocol == theirs.protocol:
        return ours.scores["accuracy"] - theirs.scores["accuracy"]
    return None
