"""A run folder: what a finished run leaves, and how it is read back."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from absazoo.data.records import Sentence, Task
from absazoo.data.splits import text_key
from absazoo.errors import UserError
from absazoo.evaluation.exam import Prediction
from absazoo.storage import content_key, write_json, write_text
from absazoo.training.history import Epoch

FORMAT_VERSION = 1
RECORD = "run.json"
CONFIG = "config.toml"
MODEL = "model"
_TRAINED_ON = "trained-on.txt"  # digests, so that the folder holds no training text


class RunIdentity(BaseModel):
    """What is known of a run before it trains."""

    format_version: int = FORMAT_VERSION
    uid: str  # stays with the folder, wherever it is moved or logged
    name: str
    model: str
    dataset: str
    task: Task
    protocol: str
    encoder: str
    seed: int
    adapted: bool
    settings: dict[str, Any]
    checksums: dict[str, str]  # of each split's texts and labels
    device_name: str
    precision: str
    threads: int
    versions: dict[str, str]
    started: float  # Unix time


class RunRecord(RunIdentity):
    labels: list[str]
    parameters: int  # trained ones
    history: list[Epoch]
    best_epoch: int
    val: dict[str, Any]
    test: dict[str, Any] | None
    train_sentences_per_second: float
    predict_sentences_per_second: float
    peak_memory_mb: float
    seconds: float


def write_record(folder: Path, record: RunRecord) -> None:
    write_json(folder / RECORD, record.model_dump(mode="json"))


def read_record(folder: Path) -> RunRecord:
    try:
        fields = dict(json.loads((folder / RECORD).read_bytes()))
        if fields.get("format_version", 0) > FORMAT_VERSION:
            raise UserError(f"The run in {folder} was made by a newer absazoo. Upgrade absazoo.")
        return RunRecord.model_validate(fields)
    except (OSError, ValueError) as error:
        raise UserError(f"{folder} holds no finished run: {error}") from error


def predictions_file(folder: Path, split: str) -> Path:
    return folder / f"predictions-{split}.jsonl"


def write_predictions(folder: Path, split: str, predictions: Iterable[Prediction]) -> None:
    lines = (json.dumps(asdict(prediction), ensure_ascii=False) for prediction in predictions)
    write_text(predictions_file(folder, split), "".join(f"{line}\n" for line in lines))


def read_predictions(folder: Path, split: str) -> list[Prediction]:
    parse = TypeAdapter(Prediction).validate_json
    return [parse(line) for line in predictions_file(folder, split).read_bytes().splitlines()]


def write_trained_on(folder: Path, sentences: Iterable[Sentence]) -> None:
    write_text(folder / _TRAINED_ON, "\n".join(sorted(set(map(_digest, sentences)))) + "\n")


def unseen(folder: Path, sentences: Iterable[Sentence]) -> list[Sentence]:
    """The sentences that were in neither the run's training data nor its validation data."""
    seen = set((folder / _TRAINED_ON).read_text(encoding="ascii").split())
    return [sentence for sentence in sentences if _digest(sentence) not in seen]


def _digest(sentence: Sentence) -> str:
    return content_key(text_key(sentence.text))[:16]
