import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModel

from absazoo import UserError
from absazoo.batcher import Batcher
from absazoo.config import ModelConfig
from absazoo.data.records import Aspect, Schema, Sentence
from absazoo.encoders.names import build_encoder
from absazoo.encoders.packing import PACKABLE, packed_layout
from absazoo.encoders.transformer import TransformerEncoder
from absazoo.model import Model
from absazoo.testing import contract_sentences, tiny_encoder, tiny_tokenizer


class Viewer(Model):
    views = frozenset({"sentence", "pair"})


def views(encoder, sentences):
    batcher = Batcher(Viewer(ModelConfig(), encoder, Schema("term", ())), torch.device("cpu"))
    return batcher.collate(batcher.prepare(sentences))


def random_model(architecture):
    sizes = {"vocab_size": 200, "hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    tokens = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    special = {"modernbert": {"local_attention": 8, "cls_token_id": 2, "sep_token_id": 3}}
    config = AutoConfig.for_model(
        architecture,
        intermediate_size=32,
        initializer_range=0.2,
        **sizes | tokens | special.get(architecture, {}),
    )
    torch.manual_seed(0)
    return AutoModel.from_config(config).eval()


@pytest.mark.parametrize("architecture", [*sorted(PACKABLE), "mpnet", "albert", "gpt2"])
def test_states_and_gradients_equal_those_of_the_untouched_model_on_each_text_alone(architecture):
    original = random_model(architecture)
    encoder = TransformerEncoder(copy.deepcopy(original), tiny_tokenizer()).eval()
    assert encoder.packs == (architecture in PACKABLE)
    view = views(encoder, contract_sentences("term")).pair
    encoded, total = encoder(view), 0
    probe = torch.randn(32)
    for row, pieces in enumerate(view.pieces):
        inputs = {"input_ids": torch.tensor(pieces.ids)[None]}
        if getattr(original.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = torch.tensor(pieces.types)[None]
        states = original(**inputs).last_hidden_state[0]
        parts = states[pieces.word_pieces].split(pieces.pieces_per_word.tolist())
        words = torch.stack([part.sum(0) / max(len(part), 1) for part in parts])
        torch.testing.assert_close(encoded.words[row, : len(words)], words, atol=1e-4, rtol=0)
        torch.testing.assert_close(encoded.summary[row], states[0], atol=1e-4, rtol=0)
        total = total + (words @ probe).sum()
    total.backward()
    (encoded.words @ probe).sum().backward()
    ours, theirs = (it.get_input_embeddings().weight.grad for it in (encoder.model, original))
    torch.testing.assert_close(ours, theirs, atol=1e-4 * theirs.abs().max().item(), rtol=0)


def test_attention_with_dropout_is_the_same_function_when_nothing_drops():
    encoder = tiny_encoder("transformer")
    view = views(encoder, contract_sentences("term")).pair
    expected = encoder.eval()(view).words
    for module in encoder.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 1e-9
    torch.testing.assert_close(encoder.train()(view).words, expected, atol=1e-5, rtol=0)


@given(st.lists(st.integers(1, 90), min_size=1, max_size=60))
def test_packed_sequences_never_overlap_or_cross_a_row(lengths):
    layout = packed_layout(np.array(lengths))
    rows, width = layout.shape
    assert len(set(layout.slots)) == sum(lengths) <= rows * width
    assert (layout.starts % width + lengths <= width).all()


def test_every_word_of_a_long_text_is_read_with_the_aspect_in_each_window():
    encoder = tiny_encoder("transformer").eval()
    text = "It was raining. " * 60 + "The soup was lovely"
    start = text.index("soup")
    view = views(encoder, [Sentence(text, (Aspect("soup", span=(start, start + 4)),))]).pair
    (pieces,), decode = view.pieces, encoder.tokenizer.tokenizer.id_to_token
    assert len(pieces.window_lengths) == 5
    assert max(pieces.window_lengths) <= 62
    for window in np.split(pieces.ids, np.cumsum(pieces.window_lengths)[:-1]):
        assert [decode(id_) for id_ in window[-3:]] == ["[SEP]", "soup", "[SEP]"]
    read = [decode(id_) for id_ in pieces.ids[pieces.word_pieces]]
    assert read == [*text.lower().replace(".", " .").split(), "soup"]
    assert encoder(view).words[view.span].abs().sum() > 0


def test_special_tokens_in_a_review_stay_text():
    encoder = tiny_encoder("transformer")
    (pieces,) = views(encoder, [Sentence("a [SEP] b", (Aspect("a", span=(0, 1)),))]).sentence.pieces
    assert list(pieces.ids).count(encoder.tokenizer.tokenizer.token_to_id("[SEP]")) == 1


def test_a_frozen_encoder_has_no_dropout_and_no_gradient(small_bert):
    encoder = build_encoder(f"frozen:{small_bert}", []).train()
    view = views(encoder, contract_sentences("term")).sentence
    assert torch.equal(encoder(view).words, encoder(view).words)
    assert not encoder(view).words.requires_grad


def test_the_pooler_is_the_pretrained_one(small_bert):
    expected = AutoModel.from_pretrained(small_bert).pooler.dense.weight
    assert torch.equal(build_encoder(small_bert, []).pooler().weight, expected)


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    random_model("bert").save_pretrained(tmp_path)
    with pytest.raises(UserError, match="tokenizer"):
        build_encoder(str(tmp_path), [])


@pytest.mark.parametrize("prefix", ["frozen:", ""])
def test_only_a_frozen_encoder_remembers_states_and_they_are_the_same(small_bert, prefix):
    encoder, calls = build_encoder(prefix + small_bert, []).eval(), []
    long = Sentence("The soup was cold. " * 150, (Aspect("soup", span=(4, 8)),))
    view = views(encoder, [*contract_sentences("term"), long]).pair
    fresh = encoder(view)
    encoder.remember(view.pieces[::-1])
    encoder.model.register_forward_hook(lambda *_: calls.append(1))
    torch.testing.assert_close(encoder(view), fresh, atol=1e-4, rtol=0)
    assert len(calls) == (0 if prefix else 1)
