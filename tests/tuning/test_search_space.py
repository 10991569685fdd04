import pytest

from absazoo import UserError
from absazoo.experiments.plan import make_plan
from absazoo.experiments.search_space import describe, grid_of, space_of
from absazoo.plugin import Choice, Uniform

DECLARED = {"alpha": "1.0:4.0:0.25", "gamma": "0.05:0.95", "gamma_schedule": "adaptive,fixed"}


@pytest.fixture
def space(small_bert):
    def of(model="spa_rj", changes=None, **options):
        plan = make_plan(model, "demo", **{"encoder": small_bert} | options)
        return space_of(plan, options, changes or {})[0]

    return of


def described(space):
    return {name: describe(values) for name, values in space.items()}


def test_spa_rj_searches_what_it_declares_with_the_named_attentions_exactly(space):
    assert described(space()) == DECLARED
    assert {point["alpha"] for point in grid_of(space(), 0)} >= {1.0, 1.5, 2.0, 4.0}


@pytest.mark.parametrize(
    ("model", "options", "fields"),
    [
        ("spa_rj", {"gamma": 0.3}, ["alpha", "gamma_schedule"]),
        ("spa_rj", {"task": "term"}, ["alpha"]),
        ("da_rj", {}, ["gamma", "gamma_schedule"]),
        ("spa_st", {}, ["alpha"]),
        ("da_st", {}, ["lr", "encoder_lr"]),
        ("da_st", {"lr": 0.1}, ["encoder_lr"]),
        ("majority", {}, []),
    ],
)
def test_what_is_set_preset_or_idle_is_not_searched(space, model, options, fields):
    assert list(space(model, **options)) == fields


def test_a_frozen_encoder_has_no_rate_to_search(space, small_bert):
    assert described(space("da_st", encoder=f"frozen:{small_bert}")) == {"lr": "0.0002:0.005:log"}


@pytest.mark.parametrize(
    ("name", "change", "expected"),
    [
        ("alpha", "1:2", "1.0:2.0:0.25"),
        ("alpha", "1.1:1.4", "1.1:1.4"),
        ("alpha", " 1 : 2 : 0.5 ", "1.0:2.0:0.5"),
        ("alpha", "1, 1.5, learned, 1.0", "1.0,1.5,learned"),
        ("alpha", "[1, 2]", "1.0,2.0"),
        ("alpha", [1, 2], "1.0,2.0"),
        ("alpha", Choice(1, 2), "1.0,2.0"),
        ("gamma", "0:1", "0.0:1.0"),
        ("lr", "1e-4:1e-2", "0.0001:0.01:log"),
        ("channels", "8:64:8", "8:64:8"),
        ("channels", Uniform(8, 64, log=True), "8:64:log"),
        ("train_vectors", "true,false", "true,false"),
        ("encoder", "frozen:a,static:b", "frozen:a,static:b"),
    ],
)
def test_a_field_is_narrowed_widened_or_added(space, name, change, expected):
    assert described(space(changes={name: change})) == DECLARED | {name: expected}


def test_one_value_fixes_a_field(small_bert):
    searched, pinned = space_of(make_plan("spa_rj", "demo", encoder=small_bert), (), {"alpha": "3"})
    assert (list(searched), pinned) == (["gamma", "gamma_schedule"], {"alpha": 3.0})


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("alhpa", "1:2", "Did you mean 'alpha'"),
        ("alpha", "0:2", "Bad alpha"),
        ("alpha", "1..2", "Bad alpha"),
        ("alpha", "3:2", "must rise"),
        ("alpha", "1:", "Could not read"),
        ("alpha", "1:inf", "Could not read"),
        ("alpha", "1:2:0.3", "do not lead"),
        ("alpha", "1:2:0", "do not lead"),
        ("alpha", "", "is empty"),
        ("alpha", (1, 2), "list of values"),
        ("gamma", "0:1:log", "above 0"),
        ("channels", "1:2:0.5", "whole number"),
        ("train_vectors", "0:1", "not a number"),
        ("seed", "0,1", "cannot be searched"),
        ("monitor", "accuracy,macro_f1", "cannot be searched"),
    ],
)
def test_a_bad_space_is_named(space, name, change, message):
    with pytest.raises(UserError, match=message):
        space(changes={name: change})


def test_a_grid_has_each_combination_once_and_a_limit(space):
    grid = list(grid_of(space(changes={"alpha": "1,2", "gamma": "0.1:0.3:0.1"}), 0))
    assert sorted(tuple(point.values()) for point in grid) == [
        (alpha, gamma, schedule)
        for alpha in (1, 2)
        for gamma in (0.1, 0.2, 0.3)
        for schedule in ("adaptive", "fixed")
    ]
    with pytest.raises(UserError, match="10,000"):
        next(grid_of(space(changes={"channels": f"1:{10**12}"}), 0))
