"""Logging runs to MLflow. The run folder is the record; the weights stay there alone."""

import logging
import os
import re
import tempfile
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param
from mlflow.exceptions import MlflowException

from absazoo.errors import UserError
from absazoo.evaluation.metrics import headline
from absazoo.experiments import workspace
from absazoo.experiments.record import RunIdentity, RunRecord, read_record
from absazoo.reports.plots import confusion_figure
from absazoo.training.loop import Epoch, Observer

EXPERIMENT = "absazoo"
_IDENTITY_TAGS = {"model", "dataset", "task", "protocol", "encoder", "seed", "adapted"}
_MACHINE_TAGS = {"device_name", "precision", "threads"}
_COSTS = {
    "parameters",
    "train_sentences_per_second",
    "predict_sentences_per_second",
    "peak_memory_mb",
    "best_epoch",
}


def connect() -> tuple[MlflowClient, str]:
    """A client, and the id of absazoo's experiment."""
    return _connect(workspace.tracking_uri(), workspace.home())


@cache
def _connect(uri: str, home: Path) -> tuple[MlflowClient, str]:
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "mlflow.lock"):  # processes that create one database at once crash
        client = MlflowClient(uri)
        if experiment := client.get_experiment_by_name(EXPERIMENT):
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(experiment.experiment_id)
            return client, experiment.experiment_id
        artifacts = None if uri.startswith("http") else (home / "artifacts").as_uri()
        # The tag opens MLflow's UI on training runs, rather than on LLM traces.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return client, client.create_experiment(EXPERIMENT, artifacts, kind)


class TrackedRun(Observer):
    """One MLflow run. As a context manager, it sets the status by how the block ends."""

    def __init__(self, identity: RunIdentity, tags: Mapping[str, str] | None = None) -> None:
        self.client, experiment = connect()
        described = identity.model_dump(include=_IDENTITY_TAGS | _MACHINE_TAGS | {"uid"})
        self.id: str = self.client.create_run(
            experiment,
            start_time=int(identity.started * 1000),
            tags={key: str(value) for key, value in described.items()} | dict(tags or {}),
            run_name=identity.name,
        ).info.run_id
        params = identity.model_dump(include={"model", "dataset"}) | identity.settings
        self.client.log_batch(self.id, params=[Param(key, str(it)) for key, it in params.items()])
        self._end_time: int | None = None

    def __enter__(self) -> "TrackedRun":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        status = (
            "FINISHED" if kind is None else "FAILED" if issubclass(kind, Exception) else "KILLED"
        )
        self.client.set_terminated(self.id, status, self._end_time)

    def on_epoch(self, epoch: Epoch) -> None:
        loss = {} if epoch.loss is None else {"train/loss": epoch.loss}
        self._log(loss | _prefixed("val/", epoch.val) | epoch.tracked, epoch.number)

    def finish(self, record: RunRecord, folder: Path) -> None:
        results = record.model_dump(include=_COSTS) | _prefixed("best/val_", headline(record.val))
        self._log(results | _prefixed("test/", headline(record.test or {})), step=0)
        self.client.set_tag(self.id, "run_dir", str(folder))
        self.client.log_inputs(self.id, [_input(record, split) for split in record.checksums])
        for file in sorted(path for path in folder.iterdir() if path.is_file()):
            self.client.log_artifact(self.id, str(file))
        split, scores = ("test", record.test) if record.test else ("val", record.val)
        figure = confusion_figure(scores["confusion"], record.labels, f"{record.model}, {split}")
        with tempfile.TemporaryDirectory() as scratch:
            figure.savefig(picture := Path(scratch) / "confusion.png", dpi=120)
            self.client.log_artifact(self.id, str(picture))
        self._end_time = int((record.started + record.seconds) * 1000)

    def _log(self, values: Mapping[str, float], step: int) -> None:
        now = int(time.time() * 1000)
        metrics = [Metric(_legal(name), float(it), now, step) for name, it in values.items()]
        self.client.log_batch(self.id, metrics=metrics)


def log_folder(folder: Path, tags: Mapping[str, str] | None = None) -> str:
    """Log a finished run, unless MLflow has it already, and return its run id."""
    record = read_record(folder)
    client, experiment = connect()
    if not record.uid.isalnum():
        raise UserError(f"The run in {folder} is damaged: its uid is not a plain name.")
    query = f"tags.uid = '{record.uid}' and attributes.status = 'FINISHED'"
    for logged in client.search_runs([experiment], query, max_results=1):
        client.set_tag(logged.info.run_id, "run_dir", str(folder))  # it may have moved
        return str(logged.info.run_id)
    with TrackedRun(record, tags) as run:
        for epoch in record.history:
            run.on_epoch(epoch)
        run.finish(record, folder)
    return run.id


def folder_of_run(run_id: str) -> Path:
    try:
        tags = connect()[0].get_run(run_id).data.tags
    except MlflowException as error:
        raise UserError(f"MLflow has no run {run_id} in this workspace.") from error
    if "run_dir" not in tags:
        raise UserError(f"The run {run_id} did not finish, so it has no folder.")
    if not (folder := Path(tags["run_dir"])).is_dir():
        raise UserError(
            f"The run {run_id} was saved in {folder}, which is gone. If it was moved, give its "
            "new path, or update MLflow with `absazoo log FOLDER`."
        )
    return folder


def _input(record: RunRecord, split: str) -> DatasetInput:
    name = f"{Path(record.dataset).name}-{record.task}-{split}"
    dataset = Dataset(name, record.checksums[split][:16], source_type="code", source='{"tags": {}}')
    return DatasetInput(dataset, [InputTag("mlflow.data.context", split)])


def _prefixed(prefix: str, values: Mapping[str, float]) -> dict[str, float]:
    return {prefix + name: value for name, value in values.items()}


def _legal(name: str) -> str:
    return re.sub(r"[^\w\-./ ]", "_", name)
