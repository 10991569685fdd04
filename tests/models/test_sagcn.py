import torch
from torch.testing import assert_close

from absazoo_models.sagcn import selective_attention
from tests.models.tiny import batch_of, build


def test_the_heads_share_the_top_k_of_their_summed_scores():
    odds = torch.tensor([[1.0, 3, 4, 99], [6, 2, 1, 99]])  # their products: 6, 6, 4 and padding
    scores = odds.log()[None, :, None].expand(1, 2, 4, 4)
    mask = torch.tensor([[True, True, True, False]])
    expected = torch.tensor([[0.25, 0.75, 0, 0], [0.75, 0.25, 0, 0]])
    assert_close(selective_attention(scores, mask, 2)[0, :, 0], expected)
    everything = torch.tensor([1, 3, 4, 0]) / 8
    assert_close(selective_attention(scores, mask, 9)[0, 0, 0], everything)


def test_a_term_hears_k_words_of_the_text_and_not_its_appended_copy(parser):
    model = build("sagcn", top_k=3)
    batch = batch_of(model, "The [waiter] brought fresh bread", "[Soup]")
    heard = model(batch).attention["sentiment"]
    assert (heard > 0).sum(1).tolist() == [3, 1]
    assert_close((heard * batch.pair.in_text).sum(1), torch.ones(2))


def test_the_first_layer_averages_each_word_with_its_neighbours_in_the_tree(parser):
    model, seen = build("sagcn"), []
    model.convolution.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    model(batch_of(model, "We ate [bread]"))
    expected = torch.zeros(5, 5)
    expected[:3, :3] = torch.tensor([[3, 3, 0], [2, 2, 2], [0, 3, 3]]) / 6
    assert_close(seen[1][0], expected)
