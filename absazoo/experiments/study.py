"""A stored Optuna study: which values to try next, when to give a trial up, and what came of it."""

from collections.abc import Iterator, Sequence

import numpy as np
import optuna
from optuna.pruners import MedianPruner
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from absazoo.experiments.search_space import Params, Space, grid_of, holds, is_finite, tidy
from absazoo.experiments.signals import uninterrupted
from absazoo.experiments.study_store import StudyStore
from absazoo.experiments.tracking import Pruned
from absazoo.experiments.trial import Outcome
from absazoo.reports.tuning import TrialRow
from absazoo.training.history import Epoch, Observer

_EXPLORING_TRIALS = 5  # TPE draws at random, and nothing is pruned, until this many have ended
_RANDOM_DRAWS = 50  # in place of values that have been tried
_STATES = {"finished": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class Study:
    """A trial stays open until it is told its outcome, so an interrupted one keeps its number."""

    def __init__(
        self, store: StudyStore, space: Space, default: Params, seed: int, epochs: int, grid: bool
    ) -> None:
        self.space, self._default, self._seed, self._grid = space, default, seed, grid
        self._store = store
        self._study = store.open(MedianPruner(_EXPLORING_TRIALS, max(2, epochs // 4)))
        self._claimed: set[int] = set()

    def rows(self) -> list[TrialRow]:
        return [_row(trial) for trial in self._study.get_trials(deepcopy=False)]

    def claim(self, total: int) -> TrialRow | None:
        """One of the first `total` trials to work on: an interrupted one, else a new one."""
        with self._store.alone():
            rows = self.rows()
            free = (it for it in rows[:total] if it.state == "open" and self._take(it))
            row = next(free, None)
            if not row and len(rows) < total and (row := self.ask()):
                self._take(row)
        return row

    def ask(self) -> TrialRow | None:
        """Open a trial with values that no other has; None if the space has no more."""
        rows = self.rows()
        tried = [row.params for row in rows]
        params = next((it for it in self._candidates(rows) if it not in tried), None)
        if params is None:
            return None
        # Optuna takes only values within their ranges, and the default's need not be.
        inside = {name: it for name, it in self.space.items() if holds(it, params[name])}
        trial = create_trial(
            state=TrialState.RUNNING,
            params={name: params[name] for name in inside},
            distributions=inside,
            user_attrs={"params": params},
        )
        self._study.add_trial(trial)  # one transaction: no kill leaves a trial without values
        return self.rows()[-1]

    def referee(self, number: int, monitor: str) -> Observer:
        """Records the trial's epochs, and prunes it. A grid is asked for to be seen whole."""
        return _Referee(self._open(number), monitor, prunes=not self._grid)

    def tell(self, number: int, outcome: Outcome) -> TrialRow:
        with uninterrupted():
            if outcome.error:
                self._open(number).set_user_attr("error", outcome.error)
            return _row(self._study.tell(number, outcome.value, _STATES[outcome.state]))

    def importances(self) -> dict[str, float]:
        """Empty until there are two fields to weigh, and enough scores to weigh them by."""
        scored = self._within_space([row for row in self.rows() if row.value is not None])
        values = [trial.value for trial in scored.trials]
        if len(self.space) < 2 or len(values) < _EXPLORING_TRIALS or len(set(values)) < 2:
            return {}
        shares = optuna.importance.get_param_importances(scored)
        return {name: float(share) for name, share in shares.items()}

    def _candidates(self, rows: Sequence[TrialRow]) -> Iterator[Params]:
        yield self._default
        if not self._grid:
            # Seeded by the trial's number: a resumed search draws what an unbroken one would.
            seed = int(np.random.default_rng([self._seed, len(rows)]).integers(1 << 32))
            sampler = TPESampler(n_startup_trials=_EXPLORING_TRIALS, seed=seed)
            yield self._draw(self._within_space(rows, sampler))
            at_random = self._within_space([], RandomSampler(seed))
            yield from (self._draw(at_random) for _ in range(_RANDOM_DRAWS))
        if self._grid or is_finite(self.space):
            yield from grid_of(self.space, self._seed)

    def _draw(self, study: optuna.Study) -> Params:
        drawn = study.ask(self.space).params
        return {name: tidy(values, drawn[name]) for name, values in self.space.items()}

    def _within_space(
        self, rows: Sequence[TrialRow], sampler: BaseSampler | None = None
    ) -> optuna.Study:
        """A copy in memory to learn from. A failure scores 0 there, so TPE keeps away from it."""
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for row in rows:
            if all(holds(values, row.params[name]) for name, values in self.space.items()):
                ended = row.state != "open"
                trial = create_trial(
                    state=TrialState.COMPLETE if ended else TrialState.RUNNING,
                    value=(row.value or 0.0) if ended else None,
                    params=row.params,
                    distributions=self.space,
                )
                study.add_trial(trial)
        return study

    def _take(self, row: TrialRow) -> bool:
        if row.number in self._claimed or not self._store.take(row.number):
            return False
        self._claimed.add(row.number)
        return True

    def _open(self, number: int) -> optuna.Trial:
        return optuna.Trial(self._study, self._store.trial_id(number))


class _Referee(Observer):
    def __init__(self, trial: optuna.Trial, monitor: str, prunes: bool) -> None:
        self._trial, self._monitor, self._prunes = trial, monitor, prunes
        self._heard = trial.study.get_trials(deepcopy=False)[trial.number].last_step or 0
        self._epochs, self._best = 1, 0.0

    def on_start(self, epochs: int, steps_per_epoch: int) -> None:
        self._epochs = epochs

    def on_epoch(self, epoch: Epoch) -> None:
        self._best = max(self._best, epoch.val[self._monitor])
        if epoch.number > self._heard:  # a resumed trial replays its earlier epochs
            self._trial.report(self._best, epoch.number)
        is_due = self._prunes and self._heard <= epoch.number < self._epochs
        if is_due and self._trial.should_prune():
            raise Pruned


def _row(trial: FrozenTrial) -> TrialRow:
    states = {state: name for name, state in _STATES.items()}
    return TrialRow(
        number=trial.number,
        state=states.get(trial.state, "open"),
        params=trial.user_attrs["params"],
        value=trial.value,
        epochs=trial.last_step or 0,
        error=trial.user_attrs.get("error"),
    )
