import torch
from torch.testing import assert_close

from absazoo_models.aoa import attention_over_attention
from tests.models.tiny import batch_of, build, vectors


def test_known_matrix_with_padding_on_both_sides():
    match = torch.tensor([[[1.0, 3, 99], [1, 1, 99], [99, 99, 99]]]).log()
    real = torch.tensor([[True, True, False]])
    # Columns (1/2, 1/2) and (3/4, 1/4), weighed by the mean of rows (1/4, 3/4) and (1/2, 1/2).
    expected = torch.tensor([[21 / 32, 11 / 32, 0]])
    assert_close(attention_over_attention(match, real, real), expected)


def test_a_one_word_aspect_gives_its_own_attention():
    model = build("aoa")
    output = model(batch_of(model, "lovely [soup] and [fish stew]"))

    def states(lstm, text):
        words = vectors(model, text)[None]
        return lstm(words, torch.ones(words.shape[:2], dtype=torch.bool))[0][0]

    h = states(model.sentence_lstm, "lovely soup and fish stew")
    gamma = (h @ states(model.aspect_lstm, "soup")[0]).softmax(0)
    assert_close(output.attention["sentiment"][0], gamma)
    assert_close(output.logits[0], model.classify(gamma @ h))
    assert gamma.argmax() == 1  # untrained, it finds the term
