import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

from absazoo.nn.graph_attention import EntmaxGat
from absazoo_models.spa_gat import CHILD, HEAD, MUTUAL, SELF, edge_kinds
from tests.models.tiny import batch_of, build

ARCS = torch.tensor([[[0, 0, 0], [1, 0, 1], [0, 0, 0]], [[0, 1, 0], [1, 0, 0], [0, 0, 0]]]).bool()


def test_edges_know_their_direction():
    assert edge_kinds(ARCS).tolist() == [
        [[SELF, HEAD, 0], [CHILD, SELF, CHILD], [0, HEAD, SELF]],
        [[SELF, MUTUAL, 0], [MUTUAL, SELF, 0], [0, 0, SELF]],
    ]


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="GATv2Conv cannot be built there")
def test_with_alpha_one_the_layer_is_gatv2():
    from torch_geometric.nn import GATv2Conv

    torch.manual_seed(0)
    ours, theirs = EntmaxGat(8, 2, 4, 1.0), GATv2Conv(8, 4, 2, edge_dim=4, add_self_loops=False)
    torch.nn.init.normal_(theirs.bias)
    ours.load_state_dict(theirs.state_dict())
    states, kinds = torch.randn(2, 3, 8), edge_kinds(ARCS)
    heard, _ = ours.listen(states, kinds)
    for row in range(2):
        listener, speaker = kinds[row].nonzero().T
        features = torch.eye(4)[kinds[row, listener, speaker] - 1]
        assert_close(heard[row], theirs(states[row], torch.stack([speaker, listener]), features))


def test_with_sparsemax_a_word_does_not_hear_a_weak_neighbour_at_all():
    layer = EntmaxGat(1, 1, 4, 2.0).requires_grad_(False)
    for parameter in layer.parameters():
        parameter.zero_()
    layer.lin_l.weight.fill_(1)
    layer.att.fill_(1)  # a neighbour's score is now its value
    heard, weights = layer.listen(torch.tensor([[[2.0], [1.5], [0.5]]]), edge_kinds(ARCS[:1]))
    assert weights[0].tolist() == [[0.75, 0.25, 0], [0.75, 0.25, 0], [0, 1, 0]]
    assert heard.flatten().tolist() == [1.875, 1.875, 1.5]


def test_each_attention_learns_its_own_alpha(parser):
    model = build("spa_gat", alpha="learned", head_size=4)
    model(batch_of(model, "The [waiter] brought fresh bread")).logits.sum().backward()
    names = ["graph_0_alpha", "graph_1_alpha", "pool_alpha"]
    assert model.tracked() == pytest.approx(dict.fromkeys(names, 1.51))
    torch.optim.Adam(model.parameters(), lr=1e-3).step()
    assert all(abs(alpha - 1.51) > 0.005 for alpha in model.tracked().values())


def test_listing_models_imports_no_graph_library_or_parser():
    code = "import sys, absazoo.registry as r; print('spa_gat' in r.entries(), *sys.modules)"
    listed, *modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert listed == "True"
    assert not {"torch_geometric", "spacy"} & set(modules)


def test_loading_the_graph_library_shows_no_warning():
    command = [sys.executable, "-c", "import absazoo.nn.graph_attention"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""
