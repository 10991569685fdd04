import pytest
import torch
from torch.testing import assert_close

from absazoo_models.asgcn import position_weights
from tests.models.tiny import batch_of, build, vectors

pytestmark = pytest.mark.usefixtures("parser")

HEADS = [1, 2, 2, 4, 2]  # of "The waiter brought fresh bread"


def test_position_weights_fall_from_the_edges_of_the_span():
    view = batch_of(build("asgcn"), "a b [c d] e f", "[a]").located
    assert position_weights(view).tolist() == [[0.5, 0.75, 0, 0, 0.75, 0.5], [0] * 6]


def test_every_word_is_equally_near_a_category():
    view = batch_of(build("asgcn", "category"), "a b c").located
    assert position_weights(view).tolist() == [[0.75] * 4 + [0, 0]] * 2


@pytest.mark.parametrize("name", ["asgcn", "asgcn_dt"])
def test_it_equals_the_equations(name):
    model = build(name, hidden_size=8)
    output = model(batch_of(model, "The waiter brought fresh [bread]", "a b c d e f [g]"))

    words = vectors(model, "The waiter brought fresh bread")[None]
    g = h = model.lstm(words, torch.ones(1, 5, dtype=torch.bool))[0][0]
    a = torch.eye(5)
    a[HEADS, range(5)] = 1
    if name == "asgcn":
        a[range(5), HEADS] = 1
    p = torch.tensor([0, 0.25, 0.5, 0.75, 0])[:, None]
    for convolution in model.convolutions:
        lin = convolution.layer.nn
        g = (a @ (p * g) @ lin.weight.T / (a.sum(1, keepdim=True) + 1) + lin.bias).relu()
    alpha = (h @ g[4]).softmax(0)
    assert_close(output.attention["sentiment"][0, :5], alpha)
    assert_close(output.logits[0], model.classify(alpha @ h))


@pytest.mark.parametrize(("name", "alike"), [("asgcn", False), ("asgcn_dt", True)])
def test_leaves_hear_nothing_in_the_directed_tree(name, alike):
    model = build(name, hidden_size=8)
    first, second = model(batch_of(model, "[We] ate [bread] slowly")).logits
    assert torch.allclose(first, second, rtol=0, atol=1e-7) == alike
