"""The study alone, with scores that come from a formula."""

import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from absazoo.experiments.study import Study
from absazoo.experiments.study_store import StudyStore
from absazoo.experiments.tracking import Pruned
from absazoo.experiments.trial import Outcome
from absazoo.reports.tuning import best_of
from absazoo.reports.tuning_plots import save_plots
from absazoo.training.history import Epoch

PLANE = {"x": FloatDistribution(0, 1), "y": FloatDistribution(1e-3, 1, log=True)}


@pytest.fixture
def study(tmp_path):
    opened = []

    def open_(space=PLANE, default=None, name="study.db", grid=False):
        default = default or {"x": 0.1, "y": 0.1}
        opened.append(StudyStore(tmp_path / name, name))
        return Study(opened[-1], space, default, seed=0, epochs=4, grid=grid)

    yield open_
    for it in opened:
        it.close()


def search(study, trials):
    for _ in range(trials):
        if row := study.ask():
            study.tell(row.number, Outcome("finished", 1 - abs(row.params["x"] - 0.7) / 10))
    return study.rows()


def train(study, scores):
    """The epochs that a trial with these scores is allowed."""
    number = study.ask().number
    referee = study.referee(number, "accuracy")
    referee.on_start(len(scores), 1)
    try:
        for epoch, score in enumerate(scores, 1):
            referee.on_epoch(Epoch(epoch, 1, 1.0, 1.0, {"accuracy": score}, {}))
    except Pruned:
        return study.tell(number, Outcome("pruned"))
    return study.tell(number, Outcome("finished", max(scores)))


def test_tpe_closes_in_on_the_best_value_and_a_resumed_study_draws_the_same(study):
    unbroken = study()
    rows = search(unbroken, 20)
    assert best_of(rows).params["x"] == pytest.approx(0.7, abs=0.03)
    assert sum(abs(row.params["x"] - 0.7) < 0.2 for row in rows[10:]) >= 7  # chance gives 4
    assert unbroken.importances()["x"] > unbroken.importances()["y"]
    search(study(name="a?b 100%.db"), 6)
    assert search(study(name="a?b 100%.db"), 2) == rows[:8]


@pytest.mark.parametrize("grid", [False, True])
def test_a_small_space_is_tried_once_each_after_a_default_outside_it(study, grid):
    space = {"x": IntDistribution(1, 4), "y": CategoricalDistribution(["a", "b"])}
    rows = search(study(space, {"x": 9, "y": None}, grid=grid), 12)
    tried = [tuple(row.params.values()) for row in rows]
    assert tried[0] == (9, None)
    assert sorted(tried[1:]) == [(x, y) for x in (1, 2, 3, 4) for y in "ab"]


def test_pruning_waits_for_five_trials_and_two_epochs_and_spares_the_last(study):
    it, good, bad = study(), [0.5, 0.6, 0.7, 0.8], [0.1, 0.2, 0.3, 0.4]
    assert [train(it, scores).state for scores in (good, good, good, good, bad)] == ["finished"] * 5
    pruned = train(it, bad)
    assert (pruned.state, pruned.epochs, pruned.value) == ("pruned", 2, 0.2)
    assert train(it, [0.0, 0.6, 0.7, 0.1]).state == "finished"


def test_a_grid_is_not_pruned(study):
    it = study(grid=True)
    for _ in range(5):
        train(it, [0.9] * 3)
    assert train(it, [0.1] * 3).state == "finished"


@pytest.mark.parametrize(
    ("space", "default", "plots"),
    [
        (PLANE, {"x": 0.5, "y": 0.0}, ["history", "importance", "surface"]),
        ({"x": FloatDistribution(0, 1)}, {"x": 0.5}, ["history", "surface"]),
    ],
)
def test_plots_are_drawn_for_any_fields_and_states(study, tmp_path, space, default, plots):
    it = study(space, default)
    search(it, 6)
    train(it, [0.1] * 4)
    it.tell(it.ask().number, Outcome("failed", error="diverged"))
    drawn = save_plots(tmp_path, it.rows(), it.importances(), {"y"}, "accuracy")
    assert [plot.stem for plot in drawn] == plots
    assert all(plot.read_bytes().startswith(b"\x89PNG") for plot in drawn)
