import torch
from torch.testing import assert_close

from tests.models.tiny import batch_of, build, vectors


def test_hops_read_the_other_words_faded_by_distance():
    model = build("memnet", hops=2)
    output = model(batch_of(model, "the awful [fish stew] came"))

    x, hops = vectors(model, "the awful fish stew came"), model.hops
    memory, query = x[[0, 1, 4]] * torch.tensor([[3 / 5], [4 / 5], [4 / 5]]), x[2:4].mean(0)
    w = torch.cat([hops.w_of_memory.weight[0], hops.w_of_query.weight[0]])
    for _ in range(2):
        pairs = torch.cat([memory, query.expand_as(memory)], 1)
        alpha = (pairs @ w + hops.w_of_query.bias).tanh().softmax(0)
        query = alpha @ memory + hops.carry(query)
    assert_close(output.logits[0], model.classify(query))
    assert_close(output.attention["sentiment"][0, [0, 1, 4]], alpha)


def test_an_empty_memory_reads_as_zero():
    model = build("memnet", hops=1)
    expected = model.classify(model.hops.carry(vectors(model, "soup")))
    assert_close(model(batch_of(model, "[soup]")).logits, expected)


def test_a_category_reads_the_sentence_alone_and_favours_neither_end():
    model = build("memnet", "category")
    output = model(batch_of(model, "lovely soup", "soup lovely", "lovely", "stale"))
    assert_close(output.logits[:2], output.logits[2:4])
    assert_close(output.attention["sentiment"][:, :2].sum(1), torch.ones(8))
    assert not torch.allclose(output.logits[4], output.logits[6])
