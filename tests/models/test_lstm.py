from torch.testing import assert_close

from tests.models.tiny import batch_of, build, vectors


def test_every_aspect_gets_the_state_at_the_last_word():
    model = build("lstm", hidden_size=8)
    logits = model(batch_of(model, "[soup] and [bread]", "the [bill] came by slowly")).logits
    states, _ = model.lstm.ahead[0](vectors(model, "soup and bread"))
    assert_close(logits[:2], model.classify(states[-1]).expand(2, -1))
