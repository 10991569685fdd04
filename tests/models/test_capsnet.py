import pytest
import torch
from torch.testing import assert_close

from absazoo.model import Output, Targets
from absazoo_models.capsnet import squash
from tests.models.tiny import batch_of, build, vectors


def test_squash_keeps_direction_and_has_a_gradient_at_zero():
    assert_close(squash(torch.tensor([3.0, 4.0])), torch.tensor([0.6, 0.8]) * 25 / 26)
    zero = torch.zeros(2, requires_grad=True)
    squash(zero).sum().backward()
    assert zero.grad.isfinite().all()


def test_margin_loss():
    lengths = torch.tensor([[0.5, 0.3, 0.05], [0.0, 0.1, 0.95]])
    loss = build("capsnet", hidden_size=4).loss(
        Output(lengths), Targets(torch.tensor([0, 2]), None, None)
    )
    assert loss.item() == pytest.approx((0.4**2 + 0.6 * 0.2**2) / 2)


def routed(capsules, h, v):
    p, c = squash(capsules.primary(h)), squash(capsules.aspect(v))
    u = torch.stack([c @ capsules.w_n @ word for word in p]).softmax(0)
    r = (p @ capsules.w_r @ squash(capsules.guides).T).softmax(1)
    return torch.stack([squash(5 * (u * r[:, j]) @ p).norm() for j in range(3)]), u


def test_a_term_is_one_placeholder_whose_weight_its_words_share():
    model = build("capsnet", hidden_size=8, capsule_size=6)
    output = model(batch_of(model, "awful [fish stew] came", "the [bill] came by so slowly"))

    x = model.project(vectors(model, "awful fish stew came"))
    v = x[1:3].mean(0)
    e = torch.cat([torch.stack([x[0], model.placeholder.token, x[3]]), v.expand(3, -1)], 1)
    h = model.gru(e[None], torch.ones(1, 3, dtype=torch.bool))[0][0] + e
    lengths, u = routed(model.capsules, h, v)
    assert_close(output.logits[0], lengths)
    shares = torch.tensor([1, 0.5, 0.5, 1, 0, 0])
    assert_close(output.attention["sentiment"][0], u[[0, 1, 1, 2, 0, 0]] * shares)


def test_with_bert_the_first_segment_is_routed_by_the_mean_of_the_second():
    model = build("capsnet_bert", "category", capsule_size=6)
    batch = batch_of(model, "awful fish stew")
    words = model.encoder(batch.pair).words[0]  # three words, the separator, "food quality"
    lengths, u = routed(model.capsules, words[:3], words[4:6].mean(0))
    output = model(batch)
    assert_close(output.logits[0], lengths)
    assert_close(output.attention["sentiment"][0, :3], u)
