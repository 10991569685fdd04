"""Opening MLflow's store, and marking the runs in it whose process has died."""

import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path
from sqlalchemy.exc import SQLAlchemyError

from absazoo.experiments import workspace
from absazoo.experiments.postgres import Locks, is_postgres
from absazoo.storage import content_key

EXPERIMENT = "absazoo"
STORE_ERRORS = (MlflowException, SQLAlchemyError, OSError)

_HEARTBEAT_TAG = "mlflow.absazoo.heartbeat"  # the UI hides tags that start with "mlflow."


def connect() -> tuple[MlflowClient, str]:
    """A client, and the id of absazoo's experiment."""
    return _connect(workspace.tracking_uri(), workspace.home())


@cache
def _connect(uri: str, home: Path) -> tuple[MlflowClient, str]:
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # the default waits for minutes
    home.mkdir(parents=True, exist_ok=True)
    with _alone(uri, home):  # processes that create one database at once crash
        client = MlflowClient(uri)
        if experiment := client.get_experiment_by_name(EXPERIMENT):
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(experiment.experiment_id)
            _mark_dead_runs(client, experiment.experiment_id)
            return client, experiment.experiment_id
        artifacts = None
        if not uri.startswith("http"):
            (home / "artifacts").mkdir(exist_ok=True)
            artifacts = (home / "artifacts").as_uri()
        # The tag opens MLflow's UI on training runs, rather than on LLM traces.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return client, client.create_experiment(EXPERIMENT, artifacts, kind)


def takes_files() -> bool:
    """A shared database keeps files on the disk of whoever first used it, which may not be here."""
    if not is_postgres(workspace.tracking_uri()):
        return True
    client, experiment = connect()
    location = client.get_experiment(experiment).artifact_location
    return not location.startswith("file:") or Path(local_file_uri_to_path(location)).is_dir()


@contextmanager
def _alone(uri: str, home: Path) -> Iterator[None]:
    if is_postgres(uri):
        with closing(Locks(uri)) as locks, locks.held("mlflow"):
            yield
    else:
        with FileLock(home / "mlflow.lock"):
            yield


class Heartbeat:
    """A file that is locked while a run goes on. The system unlocks it if the process dies."""

    def __init__(self) -> None:
        self._file = _heartbeats() / uuid.uuid4().hex
        self.tags = {_HEARTBEAT_TAG: self._file.name}
        self._lock = FileLock(self._file.with_suffix(".lock"))
        self._lock.acquire()
        self._file.touch()  # only now, so that nobody finds it unlocked

    def stop(self, status_was_set: bool) -> None:
        if status_was_set:
            self._file.unlink(missing_ok=True)
        self._lock.release()
        Path(self._lock.lock_file).unlink(missing_ok=True)


def _mark_dead_runs(client: MlflowClient, experiment: str) -> None:
    for file in _heartbeats().glob("?" * 32):
        lock = file.with_suffix(".lock")
        try:
            with FileLock(lock, blocking=False):
                query = f"tags.`{_HEARTBEAT_TAG}` = '{file.name}' and attributes.status = 'RUNNING'"
                for run in client.search_runs([experiment], query):
                    client.set_terminated(run.info.run_id, "KILLED")
        except Timeout:  # it is alive
            continue
        file.unlink(missing_ok=True)
        lock.unlink(missing_ok=True)


def _heartbeats() -> Path:
    folder = workspace.home() / ".running" / content_key(workspace.tracking_uri())[:12]
    folder.mkdir(parents=True, exist_ok=True)
    return folder
