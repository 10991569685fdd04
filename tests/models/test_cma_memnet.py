import torch
from torch import nn
from torch.testing import assert_close

from tests.models.tiny import batch_of, build, vectors


def test_memory_is_multi_head_attention_over_convolutions_and_the_query_shares_it():
    model = build("cma_memnet", heads=2, head_size=4)
    output = model(batch_of(model, "awful [fish stew]", "[the old stale bread] came by"))

    def attended(text):
        x = vectors(model, text)
        q, k, v = model.attend.conv(x.T).T.reshape(len(x), 3, 2, 4).permute(1, 2, 0, 3)
        heads = nn.functional.scaled_dot_product_attention(q, k, v)
        return (x + model.attend.merge(torch.cat(list(heads), 1)))[None]

    everywhere = torch.ones(1, 3, dtype=torch.bool)
    summary, _ = model.hops(attended("awful fish stew"), everywhere, attended("fish stew").mean(1))
    assert_close(output.logits[:1], model.classify(summary))
