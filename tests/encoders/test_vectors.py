import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

from absazoo.batcher import Batcher
from absazoo.config import ModelConfig
from absazoo.data.records import Aspect, Schema, Sentence
from absazoo.encoders.names import build_encoder, family_of, restore_encoder
from absazoo.encoders.vectors import VocabularyEncoder
from absazoo.model import Model

VALUES = {"soup": 1, "Bill": 2, "bill": 3, "did": 4, "n't": 6, "'s": 9, "café": 7, "food": 8}


class PairReader(Model):
    views = frozenset({"pair"})


def encode(encoder, *texts):
    """Each text with the category FOOD appended."""
    model = PairReader(ModelConfig(), encoder, Schema("category", ("good",), ("FOOD",)))
    batcher = Batcher(model, torch.device("cpu"))
    examples = batcher.prepare([Sentence(text, (Aspect("FOOD"),)) for text in texts])
    return encoder(batcher.collate(examples).pair)


@pytest.fixture
def whole_words():
    return VocabularyEncoder(torch.tensor([[float(it)] for it in VALUES.values()]), list(VALUES))


@pytest.fixture(scope="module")
def static(small_bert):
    return build_encoder(f"static:{small_bert}", [])


@pytest.mark.parametrize(
    ("word", "value"),
    [("Bill", 2), ("BILL", 3), ("Didn’t", 5), ("soup's", 5), ("cafe\u0301", 7), ("stew's", 0)],
)
def test_a_word_takes_its_best_spelling_or_zero(whole_words, word, value):
    assert encode(whole_words, word).words[0, 0].item() == value


def test_the_separator_unknown_words_and_padding_are_zero(whole_words):
    words, summary = encode(whole_words, "soup unheard bill", "unheard")
    assert words[..., 0].tolist() == [[1, 0, 3, 0, 8], [0, 0, 8, 0, 0]]
    assert summary[:, 0].tolist() == pytest.approx([12 / 5, 8 / 3])


def test_a_batch_with_no_known_word_is_all_zero():
    words, _ = encode(VocabularyEncoder(torch.ones(1, 2), ["suppe"]), "soup")
    assert words.tolist() == [[[0, 0]] * 3]


def test_a_static_word_is_the_mean_of_its_centred_and_scaled_pieces(static, small_bert):
    table = AutoModel.from_pretrained(small_bert).get_input_embeddings().weight.detach()
    table = table - table.mean(0)
    table = table * 0.4 / table.std()
    tokenizer = AutoTokenizer.from_pretrained(small_bert)
    pieces = [tokenizer.encode(word, add_special_tokens=False) for word in ("Gnocchi", "!", "food")]
    assert len(pieces[0]) > 1
    expected = torch.stack([table[ids].mean(0) for ids in pieces])
    assert_close(encode(static, "Gnocchi!").words[0, [0, 1, 3]], expected)


def test_static_vectors_have_no_limit_on_length(static):
    words = encode(static, "soup " * 600).words[0]
    assert torch.equal(words[:600], words[:1].expand(600, -1))


@pytest.mark.parametrize("fixture", ["whole_words", "static"])
def test_a_restored_encoder_reads_alike(fixture, request, tmp_path):
    encoder = request.getfixturevalue(fixture)
    encoder.save(tmp_path)
    restored = restore_encoder(encoder.kind, tmp_path)
    restored.load_state_dict(encoder.state_dict())
    text = "Bill didn’t like the café's soup"
    assert torch.equal(encode(restored, text).words, encode(encoder, text).words)


def test_a_files_vectors_are_frozen_unless_asked(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("soup 1 2\nstew 3 4\n")
    assert family_of(str(path)) == "vectors"
    assert not build_encoder(str(path), ["soup"]).table.requires_grad
    trained = build_encoder(str(path), ["soup"], train_vectors=True)
    encode(trained, "soup soup").words.sum().backward()
    assert trained.table.grad.tolist() == [[2, 2], [0, 0]]
