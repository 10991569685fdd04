"""The test of a difference, on simulated models whose true difference is known.

`pytest tests/comparing/test_significance.py -s` prints the rates that docs/comparing.md quotes.
"""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from absazoo.evaluation.exam import Prediction
from absazoo.evaluation.marks import Marks, units_of
from absazoo.evaluation.significance import LEVEL, Uncertain, holm

UNITS = np.repeat(np.arange(400), [2, 2, 2, 3] * 100)  # as MAMS: 400 sentences, 900 labels
REPEATS = 1000
ACCURACY = 0.75


def simulate(random, *models):
    """Each model is (seeds, the seeds' own deviation or None if deterministic, true accuracy).

    Sentences are hard for all models, for one model, or for one seed; so are single labels.
    """

    def noise(rows):
        return (
            random.normal(size=(rows, 400))[:, UNITS] + random.normal(size=(rows, 900))
        ) / 2**0.5

    gold, common = random.integers(3, size=len(UNITS)), noise(1)
    for seeds, deviation, accuracy in models:
        of_seed = noise(1 if deviation is None else seeds)
        hardness = 0.6**0.5 * common + 0.2**0.5 * noise(1) + 0.2**0.5 * of_seed
        skill = accuracy + (deviation or 0) * random.normal(size=(seeds, 1))
        yield Marks(gold, (gold + (hardness > ndtri(skill.clip(0, 1)))) % 3, classes=3)


def rate(name, *models, metric=Marks.accuracy, repeats=REPEATS):
    """How often any pair is called different. Holm's first step is the level over the pairs."""
    random, found = np.random.default_rng(0), 0
    for _ in range(repeats):
        scores = [metric(marks, UNITS) for marks in simulate(random, *models)]
        gaps = [Uncertain(*pair) for pair in combinations(scores, 2)]
        found += any(abs(gap.mean) > gap.margin(LEVEL / len(gaps)) for gap in gaps)
    print(f"\n{name}: {found / repeats:.1%}")
    return found / repeats


STEADY, SHAKY, WILD, FIXED = ((3, it, ACCURACY) for it in (0.005, 0.02, 0.05, None))
ALIKE = {
    "steady seeds": (STEADY, STEADY),
    "seeds 2 points apart": (SHAKY, SHAKY),
    "seeds 5 points apart": (WILD, WILD),
    "deterministic against 5 points apart": (FIXED, WILD),
    "both deterministic": (FIXED, FIXED),
    "two seeds, 2 points apart": ((2, 0.02, ACCURACY),) * 2,
    "any pair of these four": (STEADY, SHAKY, WILD, FIXED),
}


@pytest.mark.parametrize("name", ALIKE)
def test_equal_models_are_called_different_no_more_often_than_the_level(name):
    assert rate(name, *ALIKE[name]) <= 0.065  # 5%, and two standard errors of the simulation


def test_so_on_macro_f1_too():
    assert rate("macro-F1, 2 points apart", SHAKY, SHAKY, metric=Marks.macro_f1) <= 0.065


def test_the_simulation_catches_a_bootstrap_of_seeds_and_sentences():
    random, found = np.random.default_rng(0), 0
    for _ in range(REPEATS):
        a, b = (marks.accuracy(UNITS) for marks in simulate(random, WILD, WILD))
        of_sentences = 399 * (a.without.mean(0) - b.without.mean(0)).var()
        of_seeds = (a.scores.var() + b.scores.var()) / 3  # what resampling three seeds gives
        found += abs(a.scores.mean() - b.scores.mean()) > 1.96 * (of_sentences + of_seeds) ** 0.5
    print(f"\nbootstrap, 5 points apart: {found / REPEATS:.1%}")
    assert found / REPEATS > 0.1


@pytest.mark.parametrize(
    ("seeds", "gain", "least"), [(3, 0.02, 0.1), (3, 0.05, 0.7), (5, 0.05, 0.9)]
)
def test_a_planted_difference_is_found(seeds, gain, least):
    models = (seeds, 0.005, ACCURACY + gain), (seeds, 0.005, ACCURACY)
    assert rate(f"a gain of {gain:.0%}, {seeds} seeds", *models, repeats=300) >= least


def test_an_interval_holds_the_true_score():
    random = np.random.default_rng(0)
    scores = [Uncertain(next(simulate(random, SHAKY)).accuracy(UNITS)) for _ in range(REPEATS)]
    held = np.mean([abs(score.mean - ACCURACY) <= score.margin() for score in scores])
    print(f"\nintervals that hold the truth: {held:.1%}")
    assert 0.935 <= held <= 0.99


def marks_of(*seeds):
    said = np.array(seeds)
    return Marks(np.ones(said.shape[1], int), said, classes=2)


def test_deterministic_models_get_mcnemars_answer_however_many_seeds():
    a, b, units = [1] * 60 + [0] * 35 + [1] * 305, [0] * 60 + [1] * 35 + [1] * 305, np.arange(400)
    once, thrice = (
        Uncertain(*(marks_of(*[it] * seeds).accuracy(units) for it in (a, b))) for seeds in (1, 3)
    )
    assert once.p_value() == pytest.approx(thrice.p_value())
    assert once.p_value() == pytest.approx(binomtest(60, 95).pvalue, abs=0.005)
    assert once.margin(once.p_value()) == pytest.approx(once.mean, rel=1e-4)


def test_a_sentences_labels_are_resampled_together():
    right = [1, 0, 1, 1] * 25
    alone = Uncertain(marks_of(right).accuracy(np.arange(100)))
    repeated = Uncertain(marks_of(np.repeat(right, 4)).accuracy(np.repeat(np.arange(100), 4)))
    assert repeated.margin() == pytest.approx(alone.margin())


def test_sentences_of_one_review_or_one_text_are_one_unit():
    rows = [("Good.", "a"), ("Bad.", "a"), ("Fine.", "b"), ("fine", "c"), ("Dull.", None)]
    units = units_of([Prediction(0, *row, "food", None, "x", "x", 1.0, None) for row in rows])
    assert units[0] == units[1] and units[2] == units[3] and len(set(units)) == 3


def test_no_variation_is_not_certainty():
    perfect = marks_of([1] * 20, [1] * 20).accuracy(np.arange(20))
    exact = binomtest(20, 20).proportion_ci().low
    assert 1 - Uncertain(perfect).margin() == pytest.approx(exact)
    assert Uncertain(perfect, perfect).p_value() == 1
    right, wrong = (marks_of([it, it]).accuracy(np.zeros(2, int)) for it in (1, 0))
    assert Uncertain(right, wrong).p_value() > LEVEL  # on a single sentence


def test_the_jackknife_scores_as_scikit_learn_does():
    random = np.random.default_rng(0)
    gold, said = random.integers(4, size=30), random.integers(4, size=(2, 30))  # 3: no known class
    units = np.arange(30) // 3
    resampled, kept = Marks(gold, said, classes=3).macro_f1(units), units != 4

    def f1(chosen):
        return f1_score(gold[chosen], said[1, chosen], labels=range(3), average="macro")

    assert resampled.scores[1] == pytest.approx(f1(slice(None)))
    assert resampled.without[1, 4] == pytest.approx(f1(kept))


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([]) == []
