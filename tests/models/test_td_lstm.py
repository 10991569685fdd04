import torch
from torch.testing import assert_close

from tests.models.tiny import batch_of, build, vectors


def test_each_lstm_reads_its_side_and_then_the_term():
    model = build("td_lstm", hidden_size=8)
    logits = model(batch_of(model, "old fish stew and [fish stew] was stale", "[soup]")).logits
    left, _ = model.lstm.ahead[0](vectors(model, "old fish stew and fish stew"))
    right, _ = model.lstm.back[0](vectors(model, "stale was stew fish"))
    assert_close(logits[0], model.classify(torch.cat([left[-1], right[-1]])))


def test_a_category_is_read_as_a_term_after_the_sentence():
    model = build("td_lstm", "category", hidden_size=8)
    sentence, name = vectors(model, "stale bread"), vectors(model, "food quality")
    left, _ = model.lstm.ahead[0](torch.cat([sentence, torch.zeros_like(name[:1]), name]))
    right, _ = model.lstm.back[0](name.flip(0))
    expected = model.classify(torch.cat([left[-1], right[-1]]))
    assert_close(model(batch_of(model, "stale bread")).logits[0], expected)
