import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import LinearSVC
from torch.testing import assert_close

from absazoo_models.svm import features, mark_negation
from tests.models.tiny import batch_of, build

TEXTS = ["good [soup]", "bad [soup]", "a [table]", "very good [staff]", "not good [staff]"]
GOLD = torch.tensor([2, 0, 1, 2, 0])


def test_negation_lasts_until_punctuation():
    marked = mark_negation(["it", "isn't", "very", "good", ",", "just", "not", "bad"])
    assert marked == ["it", "isn't", "very_NEG", "good_NEG", ",", "just", "not", "bad_NEG"]


def test_a_term_has_windows_on_each_side():
    (found,) = features(batch_of(build("svm"), "So very good [Fish stew] here"), window=2)
    assert {it for it in found if not it.startswith("sentence")} == {
        *("aspect: fish", "aspect: stew"),
        *("left: very", "left: good", "left: very good", "right: here"),
        *("near fish stew: very", "near fish stew: good", "near fish stew: here"),
    }


def test_a_category_has_its_own_copy_of_each_ngram():
    _, found = features(batch_of(build("svm", "category"), "Didn\u2019t help"), window=5)
    grams = ["didn't", "help_NEG", "didn't help_NEG"]
    copies = {f"{family}: {gram}" for family in ("sentence", "about service") for gram in grams}
    assert set(found) == copies | {"aspect: service"}


def test_logits_are_scikit_learns_margins():
    model = build("svm", cost=2.0)
    train, unseen = batch_of(model, *TEXTS), batch_of(model, "good new [table]", "[zzz]")
    model.fit(train, GOLD, unseen, GOLD[:2])
    reference = make_pipeline(CountVectorizer(analyzer=list), Normalizer(), LinearSVC(C=2.0))
    reference.fit(list(features(train, 5)), GOLD)
    margins = torch.tensor(reference.decision_function(list(features(unseen, 5)))).float()
    assert_close(model(unseen).logits, margins, rtol=0, atol=1e-3)


@pytest.mark.parametrize(("val_label", "cost"), [(2, 0.01), (1, 1.0)])
def test_cost_is_the_lowest_that_is_best_on_validation(val_label, cost):
    """A low cost gives the commonest label; only a high one learns the lone neutral example."""
    model = build("svm")
    train = batch_of(model, *["good [soup]"] * 9, "a good [table]")
    val = batch_of(model, "a good [table]")
    model.fit(train, torch.tensor([2] * 9 + [1]), val, torch.tensor([val_label]))
    assert model.tracked() == {"cost": cost}
    assert model(val).logits.argmax() == val_label


def test_two_labels_work():
    model = build("svm", labels=("bad", "good"))
    batch, gold = batch_of(model, *TEXTS[:2]), torch.tensor([1, 0])
    model.fit(batch, gold, batch, gold)
    assert model(batch).logits.argmax(1).tolist() == [1, 0]
