import math

import pytest
import torch
from torch.testing import assert_close

from absazoo.model import Output, Targets
from tests.models.tiny import batch_of, build, vectors


def test_one_attention_both_detects_a_category_and_averages_the_words_logits():
    model = build("ac_mimlln", "category", hidden_size=4)
    output = model(batch_of(model, "lovely old soup", "the waiter was so rude"))

    words, mask = vectors(model, "lovely old soup")[None], torch.ones(1, 3, dtype=torch.bool)
    h, word_logits = model.lstm(words, mask)[0][0], model.classify(model.bilstm(words, mask)[0][0])
    for category, hidden in enumerate(model.detector.w(h).tanh().chunk(2, 1)):
        alpha = (hidden @ model.detector.z[category]).softmax(0)
        assert_close(output.attention["sentiment"][category, :3], alpha)
        assert_close(output.detection[0, category], model.detector.classify(alpha @ h)[category])
        assert_close(output.logits[category], alpha @ word_logits)


def test_each_category_of_the_batch_weighs_the_same_in_the_loss():
    model = build("ac_mimlln", "category", hidden_size=4)
    chances = torch.tensor([[2, 1, 1], [1, 4, 3], [1, 1, 2]]).log()  # of class 0: 1/2, 1/8, 1/4
    extras, detection = {"category": torch.tensor([0, 0, 1])}, torch.zeros(2, 2)
    targets = Targets(torch.zeros(3, dtype=torch.int64), torch.ones(2, 2), None)
    loss = model.loss(Output(chances, extras=extras, detection=detection), targets)
    assert loss.item() == pytest.approx(math.log(2) * (2 + (1 + 3) / 2 + 2))

    unasked = Output(chances[:0], detection=detection)
    loss = model.loss(unasked, Targets(targets.labels[:0], targets.present, None))
    assert loss.item() == pytest.approx(math.log(2) * 2)
