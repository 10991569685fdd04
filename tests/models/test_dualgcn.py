import pytest
import torch
from torch.testing import assert_close

from absazoo_models.dualgcn import regularisers
from tests.models.tiny import batch_of, build, vectors


def test_regularisers_of_known_graphs():
    semantic = torch.tensor([[[1, 0.5], [0, 1]], [[1, 0], [0, 0]]])  # the second has one word
    syntactic = torch.tensor([[[1, 1], [1, 1]], [[1, 0], [0, 0]]])
    overlap, likeness = regularisers(semantic, syntactic)
    assert overlap.item() == pytest.approx(0.5**0.5 / 2)
    assert likeness.item() == pytest.approx(2 / 1.25**0.5)


def test_a_batch_of_single_words_has_a_small_penalty_and_finite_gradients(parser):
    model = build("dualgcn")
    output = model(batch_of(model, "[Soup]", "[bread]"))
    assert output.penalty.item() == pytest.approx(0.3 * 2)
    output.penalty.backward()
    assert model.query.weight.grad.isfinite().all()


def test_it_equals_the_equations(parser):
    model = build("dualgcn", hidden_size=8)
    batch = batch_of(model, "We [ate] bread", "a b c d [e]")
    features = [model.tag(batch.located.tags[0, :3]), model.offset.weight[84:87]]
    inputs = torch.cat([vectors(model, "We ate bread"), *features], 1)
    y = z = h = model.lstm(inputs[None], torch.ones(1, 3, dtype=torch.bool))[0][0]
    syntactic = torch.tensor([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])
    semantic = (model.query(h) @ model.key(h).T / 4).softmax(1).clone().fill_diagonal_(1)
    for of_y, of_z in zip(model.syntax.convolutions, model.semantics.convolutions, strict=True):
        y = (of_y.layer.nn(syntactic @ y) / (syntactic.sum(1, keepdim=True) + 1)).relu()
        z = (of_z.layer.nn(semantic @ z) / (semantic.sum(1, keepdim=True) + 1)).relu()
        y, z = (
            (y @ model.syntax.u @ z.T).softmax(1) @ z,
            (z @ model.semantics.u @ y.T).softmax(1) @ y,
        )
    assert_close(model(batch).logits[0], model.classify(torch.cat([z[1], y[1]])))
    overlap, likeness = regularisers(semantic[None], syntactic[None])
    assert_close(model(batch_of(model, "We [ate] bread")).penalty, 0.2 * overlap + 0.3 * likeness)
