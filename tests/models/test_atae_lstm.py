import pytest
import torch
from torch import nn
from torch.testing import assert_close

from tests.models.tiny import batch_of, build, vectors


@pytest.mark.parametrize("task", ["term", "category"])
def test_equals_the_papers_equations_on_torchs_own_lstm(task):
    model = build("atae_lstm", task, hidden_size=8)
    output = model(batch_of(model, "[soup] and awful [fish stew]", "the [bill] came by so slowly"))

    x = vectors(model, "soup and awful fish stew")
    v = (x[3:].mean(0) if task == "term" else model.aspect.learned[1]).expand_as(x)
    lstm, ours = nn.LSTM(2 * x.shape[1], 8), model.lstm
    lstm.load_state_dict(
        {
            "weight_ih_l0": torch.cat([ours.from_word.weight, ours.from_aspect.weight], 1),
            "weight_hh_l0": ours.from_state.weight,
            "bias_ih_l0": ours.from_aspect.bias,
            "bias_hh_l0": torch.zeros(32),
        }
    )
    h, _ = lstm(torch.cat([x, v], 1))
    w = torch.cat([model.w_of_state.weight[0], model.w_of_aspect.weight[0]])
    alpha = (torch.cat([model.w_h(h), model.w_v(v)], 1).tanh() @ w).softmax(0)
    logits = model.classify((model.w_p(alpha @ h) + model.w_x(h[-1])).tanh())
    assert_close(output.attention["sentiment"][1, :5], alpha)
    assert_close(output.logits[1], logits)
