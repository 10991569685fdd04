"""Where a study is kept: in a file of its folder, or in the database that a team shares."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import optuna
from optuna.pruners import BasePruner
from sqlalchemy import URL

from absazoo.errors import UserError
from absazoo.experiments import workspace
from absazoo.experiments.postgres import Locks, is_postgres, place_of
from absazoo.experiments.signals import uninterrupted
from absazoo.storage import atomic

_NAME_IN_A_FILE = "search"


def shared_address() -> str | None:
    address, tracking = os.environ.get("ABSAZOO_STUDIES"), workspace.tracking_uri()
    if address and not is_postgres(address):
        raise UserError("Write ABSAZOO_STUDIES as postgresql://USER:PASSWORD@HOST/NAME.")
    if address and is_postgres(tracking) and place_of(address) == place_of(tracking):
        raise UserError(
            "ABSAZOO_STUDIES and MLFLOW_TRACKING_URI name one database, but Optuna's and MLflow's "
            "tables clash. Give each a database of its own."
        )
    return address or None


class StudyStore:
    """A file has one user at a time, who holds its folder. A database needs locks."""

    def __init__(self, file: Path, name: str) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        address = shared_address()
        try:
            self._locks = Locks(address) if address else None
        except ConnectionError as error:
            raise UserError(f"{error}\nCheck ABSAZOO_STUDIES.") from error
        self._name = name if address else _NAME_IN_A_FILE
        if not address and not file.exists():
            with atomic(file) as draft:  # a kill must not leave half of the tables
                _close(optuna.storages.RDBStorage(_address_of(draft)))
        with self.alone(), uninterrupted():
            self._storage = optuna.storages.RDBStorage(address or _address_of(file))

    def open(self, pruner: BasePruner) -> optuna.Study:
        with self.alone(), uninterrupted():
            return optuna.create_study(
                storage=self._storage,
                study_name=self._name,
                direction="maximize",
                pruner=pruner,
                load_if_exists=True,
            )

    def trial_id(self, number: int) -> int:
        study = self._storage.get_study_id_from_name(self._name)
        return self._storage.get_trial_id_from_study_id_trial_number(study, number)

    def alone(self) -> AbstractContextManager[None]:
        return self._locks.held("optuna") if self._locks else nullcontext()

    def take(self, number: int) -> bool:
        """Whether no living process but this one has that trial."""
        return not self._locks or self._locks.take(f"{self._name}/{number}")

    def close(self) -> None:
        _close(self._storage)
        if self._locks:
            self._locks.close()


def _address_of(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


def _close(storage: optuna.storages.RDBStorage) -> None:
    storage.remove_session()
    storage.engine.dispose()
