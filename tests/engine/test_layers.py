import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from absazoo.nn import Dropout, Entmax, MaskedGRU, MaskedLSTM, masked_entmax, masked_max

MASK = torch.tensor([[True, True, True, False], [False] * 4])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("alpha", [1, 1.01, 1.5, 2, 3, 4, "learned"])
def test_entmax_sums_to_one_on_words_and_is_finite_on_an_empty_row(alpha, dtype):
    scores = torch.tensor([[0.1, 0.3, -2e4, 9.0]] * 2, dtype=dtype, requires_grad=True)
    weights = Entmax(alpha)(scores, MASK)
    torch.testing.assert_close(weights.sum(1), torch.tensor([1.0, 0.0]))
    assert not weights[~MASK].any()
    weights[:, 0].sum().backward()
    assert scores.grad.isfinite().all()
    assert scores.grad[0, 0] > 0


def test_sparsemax_projects_onto_the_simplex():
    weights = masked_entmax(torch.tensor([1.0, 0.5, -1.0, 5.0]), MASK[0], 2)
    assert weights.tolist() == [0.75, 0.25, 0, 0]


@pytest.mark.parametrize("alpha", [1, 1.5, 2, 3])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_diverged_scores_give_nan_rather_than_an_error(alpha, bad):
    assert masked_entmax(torch.tensor([1.0, bad, 0, 0]), MASK[0], alpha).isnan().any()


@pytest.mark.parametrize(
    ("ours", "theirs"), [(MaskedLSTM, torch.nn.LSTM), (MaskedGRU, torch.nn.GRU)]
)
def test_recurrent_layers_equal_torch_on_packed_input(ours, theirs):
    torch.manual_seed(0)
    layer = ours(5, 3, bidirectional=True, layers=2)
    reference = theirs(5, 3, 2, batch_first=True, bidirectional=True)
    for name, parameter in layer.named_parameters():
        direction, depth, leaf = name.split(".")
        twin = leaf[:-1] + depth + "_reverse" * (direction == "back")
        reference.get_parameter(twin).data = parameter.data
    inputs, lengths = torch.randn(3, 6, 5), torch.tensor([6, 3, 1])
    packed, final = reference(pack_padded_sequence(inputs, lengths, batch_first=True))
    states, last = layer(inputs, torch.arange(6) < lengths[:, None])
    torch.testing.assert_close(states, pad_packed_sequence(packed, batch_first=True)[0])
    final = final[0] if isinstance(final, tuple) else final
    torch.testing.assert_close(last, torch.cat([final[-2], final[-1]], -1))


@pytest.mark.parametrize("kind", [MaskedLSTM, MaskedGRU])
def test_recurrent_layers_keep_small_gradients_in_bf16_on_a_gpu(kind, cuda):
    layer, inputs = kind(8, 8).to(cuda), torch.randn(2, 4, 8, device=cuda, requires_grad=True)
    gradients = []
    for in_bf16 in (False, True):
        with torch.autocast("cuda", torch.bfloat16, in_bf16):
            states, _ = layer(inputs, MASK.to(cuda))
        gradients += torch.autograd.grad(1e-9 * states.float().sum(), inputs)
    torch.testing.assert_close(*gradients, atol=2e-11, rtol=0)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_in_every_lane_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(50_000, 4))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert dropped.max().item() == pytest.approx(1 / (1 - rate), rel=1e-3)


def test_dropout_masks_follow_the_seed_and_are_independent_of_each_other():
    def masks(seed):
        torch.manual_seed(seed)
        return torch.stack([Dropout(0.5)(torch.ones(4000)) for _ in range(50)])

    assert torch.equal(masks(0), masks(0))
    correlations = torch.cat([masks(0), masks(1)]).corrcoef() - torch.eye(100)
    assert correlations.abs().max() < 0.08  # five standard errors


def test_max_ignores_padding():
    states = torch.tensor([[-3.0, -1.0, -2.0, 7.0]] * 2)[..., None]
    assert masked_max(states, MASK).flatten().tolist() == [-1, 0]
