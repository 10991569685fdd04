import copy

import pytest
import torch
from torch import nn

import absazoo
from absazoo.data.dataset import DataOptions, load_test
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
    layer, exact = Int8Linear(plain, torch.randn(9, 96)), plain(inputs)
    errors = (layer(inputs) - exact).norm(dim=1)
    assert (errors <= 0.02 * exact.norm(dim=1) + 1e-6).all()
    assert errors[1] > 0
    assert torch.equal(layer(inputs)[:1], layer(inputs[:1]))


@torch.no_grad()
def test_int8_loses_little_to_a_channel_that_is_always_huge(plain):
    inputs = torch.randn(64, 96)
    inputs[:, 7] += 60
    blind, told = (Int8Linear(plain, it) for it in (torch.ones(1, 96), inputs[:8]))
    errors = [(layer(inputs) - plain(inputs)).norm() for layer in (blind, told)]
    assert errors[1] < errors[0] / 2


def test_int8_predicts_nearly_as_float32_does_and_cannot_train(demo_run, cli):
    texts = [sentence.text for sentence in load_test(DataOptions(dataset="demo"))]
    exact, quick = (
        absazoo.load(demo_run["run_dir"], "cpu", it).predict(texts, ["food"])
        for it in ("float32", "int8")
    )
    gaps = [abs(a["confidence"] - b["confidence"]) for a, b in zip(exact, quick, strict=True)]
    assert 0 < sum(gaps) / len(gaps) < 0.02
    refused = cli("run", "lstm", "--dataset", "demo", "--precision", "int8")
    assert refused.status == 2
    assert "precision" in refused.stderr
