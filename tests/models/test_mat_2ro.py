import pytest
import torch
from torch.nn.functional import cross_entropy, softplus
from torch.testing import assert_close

from absazoo.model import Targets
from absazoo_models.mat_2ro import detection_orthogonality, orthogonality
from tests.models.tiny import batch_of, build


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[1, 0], [0, 1]], 0),  # sharp and apart
        ([[1, 0], [1, 0]], 2**0.5),  # sharp, on one word
        ([[0.5, 0.5], [0.5, 0.5]], 1),
        ([[0.75, 0.25]], 0.375),  # one row: the paper's sparsity term, |sum of squares - 1|
    ],
)
def test_orthogonality_of_known_matrices(rows, expected):
    padded = torch.tensor([[*rows, [0.3, 0.7]]], requires_grad=True)
    ro = orthogonality(padded, torch.tensor([[True] * len(rows) + [False]]))
    assert ro.item() == pytest.approx(expected)
    ro.backward()
    assert padded.grad.isfinite().all()


def test_unmentioned_categories_count_as_one_row_if_there_are_any():
    beta = torch.eye(3).expand(2, 3, 3)
    mentioned = torch.tensor([[True, False, False], [True, True, True]])
    assert detection_orthogonality(beta, mentioned).tolist() == [0.5, 0]


def test_the_loss_is_a_mean_over_sentences_of_all_three_parts():
    model = build("mat_2ro", "category", hidden_size=8, orthogonal=0.5)
    output = model(batch_of(model, "lovely soup", "the waiter was rude"))
    labels = torch.tensor([0, 1, 2, 0])
    ro = sum(
        (rows @ rows.T - torch.eye(2)).norm()
        for name in ("sentiment", "detection")
        for rows in output.attention[name].split(2)
    )
    sentiment = cross_entropy(output.logits, labels, reduction="sum")
    expected = (sentiment + softplus(-output.detection).mean(1).sum() + 0.5 * ro) / 2
    assert_close(model.loss(output, Targets(labels, torch.ones(2, 2), None)), expected)


def test_on_terms_only_those_of_one_sentence_are_kept_apart():
    model = build("mat_2ro", hidden_size=8, orthogonal=1.0)
    output = model(batch_of(model, "[soup] and [bread]", "rude [waiter]"))
    labels = torch.tensor([0, 1, 2])
    matrices = output.attention["sentiment"].split(2)
    ro = sum((rows @ rows.T - torch.eye(len(rows))).norm() for rows in matrices)
    expected = (cross_entropy(output.logits, labels, reduction="sum") + ro) / 2
    assert_close(model.loss(output, Targets(labels, torch.ones(2, 0), None)), expected)
