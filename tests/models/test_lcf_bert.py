import pytest
import torch
from torch.testing import assert_close

from absazoo.data.records import Schema
from absazoo.testing import tiny_encoder
from absazoo_models.lcf_bert import LcfBert, LcfBertConfig, local_weights
from tests.models.tiny import LABELS, batch_of, build


@pytest.mark.parametrize(
    ("focus", "expected"),
    [("cdm", [0, 0, 8, 8, 8, 8, 0, 0]), ("cdw", [6, 7, 8, 8, 8, 8, 7, 6])],
)
def test_the_window_is_measured_from_the_edges_of_the_right_occurrence(focus, expected):
    view = batch_of(build("lcf_bert"), "d e c [d e] f g h").pair
    assert (8 * local_weights(view, focus, radius=1)).tolist() == [[*expected, 0, 0, 0]]


def test_the_whole_sentence_is_local_to_a_category():
    view = batch_of(build("lcf_bert", "category"), "a b c d").pair
    assert local_weights(view, "cdm", radius=1).tolist() == [[1] * 4 + [0] * 3] * 2


def test_it_equals_full_self_attention_read_at_the_first_token():
    torch.manual_seed(0)
    model = LcfBert(LcfBertConfig(radius=1), tiny_encoder("transformer"), Schema("term", LABELS))
    model.heads = 4
    batch = batch_of(model.eval(), "the [soup] was lovely", "a b c d e f [g h]")

    pair, alone = model.encoder(batch.pair), model.encoder(batch.sentence)
    tokens = torch.cat([pair.summary[:1], pair.words[0, [0, 1, 2, 3, 5]]])
    local = torch.zeros_like(tokens)
    local[1:4] = alone.words[0, :3]
    joined = model.join_local(local) + model.join_global(tokens)
    split = [
        it(joined).view(6, 4, -1).transpose(0, 1) for it in (model.query, model.key, model.value)
    ]
    attended = torch.nn.functional.scaled_dot_product_attention(*split)[:, 0].flatten()
    assert_close(model(batch).logits[0], model.classify(attended.tanh()))
