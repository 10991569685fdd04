import pytest
import torch
from torch.testing import assert_close

from absazoo.batcher import Batcher
from absazoo.testing import contract_sentences
from absazoo_models.ssa_gru_ae import gate
from tests.models.tiny import batch_of, build


def test_a_gate_closes_one_below_the_best_allowed_score():
    scores = torch.tensor([[3, 2.75, 2, -5, 9], [1, 2, 3, 4, 5]])
    allowed = torch.tensor([[True] * 4 + [False], [False] * 5])
    assert gate(scores, allowed).tolist() == [[1, 0.75, 0, 0, 0], [0] * 5]


def test_punctuation_and_the_appended_aspect_stay_closed():
    model = build("ssa_gru_ae")
    gates = model(batch_of(model, "Well, [soup] 😋!")).attention["sentiment"]
    assert (gates > 0).tolist() == [[True, False, True, True, False, False, False]]


@pytest.mark.parametrize("name", ["ssa_gru_ae", "gru_ae"])
def test_it_equals_the_equations(name):
    model = build(name, hidden_size=8)
    model.w.weight.data *= 30  # sharp enough to close gates
    batch = batch_of(model, "the [fish stew] was lovely", "a b c d e f [g]")
    output = model(batch)

    x = model.encoder(batch.pair).words[0, :5]
    h = model.gru.ahead[0](torch.cat([x, x[1:3].mean(0).expand(5, -1)], 1))[0]
    e = model.w(model.w_h(h).tanh())[:, 0]
    weights = shown = e.softmax(0)
    from_words = 0
    if name == "ssa_gru_ae":
        shown = (1 + e - e.max()).clamp(min=0)
        weights, from_words = weights * shown, model.w_g(shown @ x / 5)
        assert (shown == 0).any()
    expected = model.w_s((model.w_p(weights @ h) + model.w_x(h[-1])).tanh()) + from_words
    assert_close(output.attention["sentiment"][0, :5], shown)
    assert_close(output.logits[0], expected)


def test_the_l1_term_is_the_mean_sum_of_gates_and_waits_for_training_steps():
    model = build("ssa_gru_ae", l1=0.5, l1_delay=2)
    batch = batch_of(model, "lovely [soup] and [bread]")
    assert [model.train(mode)(batch).penalty.item() for mode in (False, False, True)] == [0, 0, 0]
    output = model(batch)
    assert_close(output.penalty, 0.5 * output.attention["sentiment"].sum() / 2)


def open_words(l1):
    model = build("ssa_gru_ae", l1=l1, l1_delay=0, hidden_size=16)
    batcher = Batcher(model, torch.device("cpu"))
    examples = batcher.prepare(contract_sentences("term")[:5])
    batch, targets = batcher.collate(examples), batcher.targets(examples)
    optimiser = torch.optim.Adagrad(model.parameters(), lr=0.05)
    for _ in range(40):
        output = model(batch)
        optimiser.zero_grad()
        model.loss(output, targets).backward()
        optimiser.step()
    return (output.attention["sentiment"] > 0).sum(1).float()


def test_a_larger_l1_closes_more_gates_but_never_all():
    none, some, strong = map(open_words, (0, 0.002, 1.0))
    assert none.mean() > some.mean() > strong.mean()
    assert strong.min() == 1
