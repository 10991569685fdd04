import copy

import pytest
import torch
from torch import nn

from absazoo.encoders.linear import HAS_ONEDNN, Int8Linear, Linear

pytestmark = pytest.mark.skipif(not HAS_ONEDNN, reason="needs an x86 CPU with AVX2")


@pytest.fixture(params=[True, False], ids=["bias", "no bias"])
def plain(request):
    torch.manual_seed(0)
    return nn.Linear(96, 40, bias=request.param)


def test_float32_equals_torch_in_values_and_gradients(plain):
    results = []
    for layer in (plain, Linear.sharing(copy.deepcopy(plain))):
        inputs = torch.linspace(-2, 2, 3 * 7 * 96).sin().view(7, 3, 96).requires_grad_()
        outputs = layer(inputs.transpose(0, 1))
        results.append(
            (outputs, torch.autograd.grad(outputs.sin().sum(), [inputs, *layer.parameters()]))
        )
    torch.testing.assert_close(*results)


def test_packed_weights_follow_training_and_loading(plain):
    layer, inputs = Linear.sharing(plain).eval(), torch.randn(5, 96)

    def check():
        with torch.no_grad():
            with torch.autocast("cpu", torch.bfloat16):
                rounded = layer(inputs)
            torch.testing.assert_close(rounded.float(), plain(inputs), atol=0.03, rtol=0.02)

    check()
    layer.train().weight.data.neg_()
    layer.eval()
    check()
    layer.load_state_dict({name: it.flip(0) for name, it in plain.state_dict().items()})
    check()


@torch.no_grad()
def test_int8_is_close_for_each_token_whatever_its_neighbours(plain):
    inputs = torch.randn(4, 96) * torch.tensor([[1e-2], [1.0], [1e3], [0.0]])
    layer, exact = Int8Linear(plain), plain(inputs)
    errors = (layer(inputs) - exact).norm(dim=1)
    assert (errors <= 0.02 * exact.norm(dim=1) + 1e-6).all()
    assert errors[1] > 0
    assert torch.equal(layer(inputs)[:1], layer(inputs[:1]))
