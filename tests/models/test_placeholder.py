import pytest
import torch
from torch import nn
from torch.testing import assert_close

from absazoo.nn import Placeholder


def collapse(length, *spans):
    """One row of words 1, 2, ..., padded to six; the placeholder is -1."""
    layer, position = Placeholder(1), torch.arange(6)
    nn.init.constant_(layer.token, -1)
    span = torch.stack([(first <= position) & (position < end) for first, end in spans])
    words, row_of = (position + 1.0).view(1, 6, 1), torch.zeros(len(spans), dtype=torch.int64)
    return layer(words, (position < length)[None], span, row_of)


@pytest.mark.parametrize(
    ("spans", "tokens"),
    [
        ([(1, 3)], [1, -1, 4, 5]),
        ([(0, 5)], [-1]),
        ([(0, 2), (2, 4)], [-1, -1, 5]),
        ([(1, 4), (2, 3)], [1, -1, -1, 5]),
        ([(3, 5), (3, 4)], [1, 2, 3, -1]),
    ],
)
def test_each_term_becomes_one_token(spans, tokens):
    collapsed = collapse(5, *spans)
    assert collapsed.tokens.flatten().tolist() == tokens + [0] * (6 - len(tokens))
    assert collapsed.mask[0].tolist() == [index < len(tokens) for index in range(6)]


def test_attention_returns_to_the_words():
    weights = torch.tensor([[0.1, 0.6, 0.3, 0, 0, 0]])
    on_words = collapse(5, (1, 4)).to_words(weights, torch.tensor([0]))
    assert_close(on_words, torch.tensor([[0.1, 0.2, 0.2, 0.2, 0.3, 0]]))
