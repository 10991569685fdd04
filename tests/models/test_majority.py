import pytest
import torch
from torch.testing import assert_close

import absazoo
from tests.models.tiny import batch_of, build


@pytest.mark.parametrize(
    ("dataset", "right", "total", "accuracy", "macro_f1"),
    [("rest14", 728, 1120, 65.00, 26.26), ("lap14", 341, 638, 53.45, 23.22)],
)
def test_scores_as_published(dataset, right, total, accuracy, macro_f1, mirror):
    scores = absazoo.run("majority", dataset, task="term")["test"]
    assert scores["accuracy"] == pytest.approx(right / total, abs=1e-12)
    assert round(100 * scores["accuracy"], 2) == accuracy
    assert round(100 * scores["macro_f1"], 2) == macro_f1


def fitted_logits(*labels):
    model = build("majority")
    batch = batch_of(model, *["[soup]"] * len(labels))
    model.fit(batch, torch.tensor(labels), batch, torch.tensor(labels))
    return model(batch).logits[0]


def test_probabilities_are_the_training_frequencies():
    assert_close(fitted_logits(0, 1, 2, 2, 2).softmax(0), torch.tensor([0.2, 0.2, 0.6]))


def test_a_tie_goes_to_the_first_label_and_an_unseen_label_stays_finite():
    logits = fitted_logits(2, 1)
    assert logits.argmax() == 1
    assert logits.isfinite().all()
