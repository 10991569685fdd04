"""Logging runs to MLflow. The run folder is the record; the weights stay there alone."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, Self

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME

from absazoo.errors import UserError
from absazoo.evaluation.metrics import headline
from absazoo.experiments.mlflow_store import STORE_ERRORS, Heartbeat, connect, takes_files
from absazoo.experiments.record import RunIdentity, RunRecord, read_record
from absazoo.experiments.signals import uninterrupted
from absazoo.reports.plots import as_svg, confusion_figure
from absazoo.training.history import Epoch, Observer, best_epoch

_IDENTITY_TAGS = {"model", "dataset", "task", "protocol", "encoder", "seed", "adapted"}
_MACHINE_TAGS = {"device_name", "precision", "threads"}
_COSTS = {
    "parameters",
    "train_sentences_per_second",
    "predict_sentences_per_second",
    "peak_memory_mb",
    "best_epoch",
}

_log = logging.getLogger(__name__)


class Pruned(Exception):
    """An observer raises this to give up a run on purpose. MLflow does not show it as failed."""


def _while_reachable[Run: MlflowRun, **Arguments](
    method: Callable[Concatenate[Run, Arguments], None],
) -> Callable[Concatenate[Run, Arguments], None]:
    """Work never stops for MLflow's sake: after its first failure, a run logs no more."""

    @wraps(method)
    def guarded(run: Run, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        if run.failure:
            return
        try:
            with uninterrupted():
                method(run, *args, **kwargs)
        except STORE_ERRORS as error:
            run.failure = str(error).partition("\n")[0] or repr(error)
            _log.warning(
                "Could not log to MLflow: %s\nResults are safe in their folders. To log a run "
                "later, use `absazoo log FOLDER`.",
                run.failure,
            )

    return guarded


class MlflowRun:
    """One MLflow run. As a context manager, it sets the status by how the block ends."""

    def __init__(self) -> None:
        self.id: str | None = None  # stays None if MLflow cannot be reached
        self.failure: str | None = None
        self._end_time: int | None = None
        self._heartbeat = Heartbeat()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._close(error)
        self._heartbeat.stop(status_was_set=not self.failure)

    @_while_reachable
    def log_metrics(self, values: Mapping[str, float], step: int = 0) -> None:
        now = int(time.time() * 1000)
        metrics = [Metric(_legal(name), float(it), now, step) for name, it in values.items()]
        connect()[0].log_batch(self.id, metrics=metrics)

    @_while_reachable
    def set_tags(self, tags: Mapping[str, Any]) -> None:
        connect()[0].log_batch(self.id, tags=[RunTag(key, str(it)) for key, it in tags.items()])

    @_while_reachable
    def log_files(self, files: Iterable[Path]) -> None:
        for file in files if takes_files() else ():
            connect()[0].log_artifact(self.id, str(file))

    @_while_reachable
    def _create(self, tags: Mapping[str, Any], params: Mapping[str, Any], started: float) -> None:
        client, experiment = connect()
        texts = {key: str(value) for key, value in tags.items()} | self._heartbeat.tags
        self.id = client.create_run(experiment, int(started * 1000), texts).info.run_id
        client.log_batch(self.id, params=[Param(key, str(it)) for key, it in params.items()])

    @_while_reachable
    def _close(self, error: BaseException | None) -> None:
        if error is None or isinstance(error, Pruned):
            status = "FINISHED"
        elif isinstance(error, Exception):
            status = "FAILED"
            self.set_tags({"error": (str(error) or repr(error))[:1000]})
        else:
            status = "KILLED"
        connect()[0].set_terminated(self.id, status, self._end_time)


class ParentRun(MlflowRun):
    """The run of a search or a comparison, under which its training runs are nested.

    `key` is a digest of what defines the job: with the same key, a job that carries on reopens
    its run. Give each child `child_tags()`, through `run_plan` or `log_folder`.
    """

    def __init__(
        self,
        name: str,
        key: str,
        tags: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self._reopen(key)
        if self.id is None:
            named = {MLFLOW_RUN_NAME: name, "job": key}
            self._create(named | dict(tags or {}), params or {}, time.time())

    def child_tags(self, name: str | None = None) -> dict[str, str]:
        """The tags that nest a run under this one, and that rename it if `name` is given."""
        tags = {MLFLOW_PARENT_RUN_ID: self.id, MLFLOW_RUN_NAME: name}
        return {key: value for key, value in tags.items() if value}

    @_while_reachable
    def _reopen(self, key: str) -> None:
        client, experiment = connect()
        for run in client.search_runs([experiment], f"tags.job = '{key}'", max_results=1):
            self.id = run.info.run_id
            self.set_tags(self._heartbeat.tags)
            client.update_run(self.id, status="RUNNING")
            if "error" in run.data.tags:
                client.delete_tag(self.id, "error")


class TrackedRun(MlflowRun, Observer):
    """The run of one model's training."""

    def __init__(self, identity: RunIdentity, tags: Mapping[str, str] | None = None) -> None:
        super().__init__()
        described = identity.model_dump(include=_IDENTITY_TAGS | _MACHINE_TAGS | {"uid"})
        self._create(
            described | {MLFLOW_RUN_NAME: identity.name} | dict(tags or {}),
            identity.model_dump(include={"model", "dataset"}) | identity.settings,
            identity.started,
        )
        self._log_datasets(identity)
        self._monitor = identity.settings["monitor"]
        self._history: list[Epoch] = []

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Pruned):
            self.set_tags({"pruned": f"after epoch {len(self._history)}"})
        super().__exit__(kind, error, traceback)

    @_while_reachable
    def _log_datasets(self, identity: RunIdentity) -> None:
        connect()[0].log_inputs(self.id, [_input(identity, split) for split in identity.checksums])

    def on_epoch(self, epoch: Epoch) -> None:
        self._history.append(epoch)
        loss = {} if epoch.loss is None else {"train/loss": epoch.loss}
        tracked = _prefixed("model/", epoch.tracked)  # apart from the settings of the same name
        # The best so far goes first: MLflow's compare view opens on a run's first metric.
        so_far = best_epoch(self._history, self._monitor).val
        best = {f"best/val_{name}": so_far[name] for name in ("accuracy", "macro_f1")}
        self.log_metrics(best | loss | _prefixed("val/", epoch.val) | tracked, epoch.number)

    @_while_reachable
    def finish(self, record: RunRecord, folder: Path) -> None:
        results = record.model_dump(include=_COSTS) | _prefixed("best/val_", headline(record.val))
        tested = _prefixed("test/", headline(record.test or {}))
        self.log_metrics(results | tested, step=len(record.history))
        self.set_tags({"run_dir": folder} | record.model_dump(include=_MACHINE_TAGS))
        self.log_files(sorted(path for path in folder.iterdir() if path.is_file()))
        split, scores = ("test", record.test) if record.test else ("val", record.val)
        figure = confusion_figure(scores["confusion"], record.labels, f"{record.model}, {split}")
        if takes_files():
            connect()[0].log_text(self.id, as_svg(figure), "confusion.svg")
        self._end_time = int((record.started + record.seconds) * 1000)


def log_folder(folder: Path, tags: Mapping[str, str] | None = None) -> str:
    """Log a finished run, unless MLflow has it already, and return its run id."""
    record = read_record(folder)
    if not record.uid.isalnum():
        raise UserError(f"The run in {folder} is damaged: its uid is not a plain name.")
    query = f"tags.uid = '{record.uid}' and attributes.status = 'FINISHED'"
    try:
        client, experiment = connect()
        for logged in client.search_runs([experiment], query, max_results=1):
            client.set_tag(logged.info.run_id, "run_dir", str(folder))  # it may have moved
            return str(logged.info.run_id)
    except STORE_ERRORS as error:
        raise UserError(f"Could not reach MLflow to log {folder}: {error}") from error
    with TrackedRun(record, tags) as run:
        for epoch in record.history:
            run.on_epoch(epoch)
        run.finish(record, folder)
    if run.failure:
        raise UserError(f"MLflow failed while {folder} was being logged. Log it again.")
    return str(run.id)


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


def _input(record: RunIdentity, split: str) -> DatasetInput:
    name = f"{Path(record.dataset).name}-{record.task}-{split}"
    dataset = Dataset(name, record.checksums[split][:16], source_type="code", source='{"tags": {}}')
    return DatasetInput(dataset, [InputTag("mlflow.data.context", split)])


def _prefixed(prefix: str, values: Mapping[str, float]) -> dict[str, float]:
    return {prefix + name: value for name, value in values.items()}


def _legal(name: str) -> str:
    return re.sub(r"[^\w\-./ ]", "_", name)
