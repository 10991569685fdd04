from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from tests.models.tiny import batch_of, build, vectors


@pytest.mark.parametrize("bounded", [True, False])
def test_each_side_is_guided_by_the_others_mean(bounded):
    model = build("ian", hidden_size=8, bounded=bounded, placeholder=False)
    for parameter in model.parameters():
        if parameter.requires_grad:
            nn.init.normal_(parameter, std=0.5)
    output = model(batch_of(model, "awful [fish stew] came", "[the old stale bread] was fair"))

    h, _ = model.sentence_lstm.ahead[0](vectors(model, "awful fish stew came"))
    g, _ = model.aspect_lstm.ahead[0](vectors(model, "fish stew"))
    first, second = model.sentence_attention, model.aspect_attention
    scores = h @ first.w @ g.mean(0), g @ second.w @ h.mean(0)
    if bounded:
        scores = (scores[0] + first.b).tanh(), (scores[1] + second.b).tanh()
    alpha, beta = (it.softmax(0) for it in scores)
    logits = model.classify(torch.cat([beta @ g, alpha @ h]))
    assert_close(output.attention["sentiment"][0, :4], alpha)
    assert_close(output.logits[0], logits.tanh() if bounded else logits)


def test_untrained_and_with_no_placeholder_it_finds_the_term():
    model = build("ian", placeholder=False)
    weights = model(batch_of(model, "the [soup] was lovely but the [waiter] was rude")).attention
    assert weights["sentiment"].argmax(1).tolist() == [1, 6]


def test_a_placeholder_stands_for_each_term_in_turn():
    model, plain = (build("ian", hidden_size=8, placeholder=it) for it in (True, False))
    plain.load_state_dict(model.state_dict(), strict=False)
    model.placeholder.token.data = vectors(model, "bill")[0]
    output = model(batch_of(model, "[soup] and awful [fish stew] came"))

    replaced, asked = batch_of(plain, "soup and awful [bill] came"), batch_of(plain, "[fish stew]")
    expected = plain(replace(replaced, views={**replaced.views, "aspect": asked.aspect}))
    assert_close(output.logits[1], expected.logits[0])
    shared = expected.attention["sentiment"][0, [0, 1, 2, 3, 3, 4]] / torch.tensor(
        [1, 1, 1, 2, 2, 1]
    )
    assert_close(output.attention["sentiment"][1], shared)
