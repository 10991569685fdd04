import pytest
import torch
from torch import nn
from torch.testing import assert_close

from tests.models.tiny import batch_of, build, vectors


@pytest.mark.parametrize("task", ["term", "category"])
@pytest.mark.parametrize("rest", ["", " was stale and awful"])
def test_equals_the_gated_convolutions_over_real_windows(task, rest):
    model = build("gcae", task, filters=6)
    batch = batch_of(model, f"[fish stew]{rest}", "[the old stale bread] came by so very slowly")

    if task == "term":
        v = model.term_conv(vectors(model, "fish stew").T).relu().amax(1)
    else:
        v = vectors(model, "food quality").mean(0)
    x = vectors(model, f"fish stew{rest}").T
    x = x if rest else nn.functional.pad(x, (0, 3))  # up to the widest window
    gated = [
        conv(x)[:6].tanh() * (conv(x)[6:] + model.shift(v)[:, None]).relu() for conv in model.convs
    ]
    assert_close(model(batch).logits[0], model.classify(torch.cat([it.amax(1) for it in gated])))
