from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from absazoo.model import Output, Targets
from tests.models.tiny import batch_of, build, vectors

pytestmark = pytest.mark.usefixtures("parser")

TEXT = "awful [fish stew] but the lovely [soup]"


def chained(model, *texts):
    """A batch in whose parses each word hangs from the one before."""
    batch = batch_of(model, *texts)
    position = torch.arange(batch.sentence.mask.shape[1])
    heads = torch.where(batch.sentence.mask, (position - 1).clamp(min=0), position)
    return replace(batch, views={**batch.views, "sentence": replace(batch.sentence, heads=heads)})


@pytest.mark.parametrize(
    ("hops", "seen"), [(1, [0, 0, 0, 0, 0, 1, 1]), (3, [0, 0, 0, 1, 1, 1, 1]), (4, [0] + [1] * 6)]
)
def test_the_memory_widens_by_one_arc_a_hop(hops, seen):
    model = build("dsmn", hops=hops, hidden_size=4)
    weights = model(chained(model, TEXT)).attention["sentiment"][1]
    assert (weights > 0).tolist() == seen
    assert weights.sum().item() == pytest.approx(1)


@pytest.mark.parametrize(("task", "near"), [("term", 0.6), ("category", 0.8)])
def test_aspects_are_near_only_within_their_sentence(task, near):
    model = build("dsmn", task, hidden_size=4)
    nearness = model(chained(model, TEXT, TEXT)).extras["nearness"]
    assert_close(nearness, torch.block_diag(*[torch.tensor([[1, near], [near, 1]])] * 2))


def test_equals_the_equations_with_a_sibling_and_without():
    model = build("dsmn", hops=2, hidden_size=4)
    logits = model(chained(model, "awful [fish stew] but [soup]", "[soup] came")).logits

    def read(lstm, words):
        return lstm(words[None], torch.ones(1, len(words), dtype=torch.bool))[0][0]

    def gathered(h, term, distance):
        g = read(model.aspect_lstm, vectors(model, term))
        a, e = model.pool_aspect.score(g)[:, 0].softmax(0) @ g, torch.zeros(8)
        for hop in (1, 2):
            memory, gate = h[distance <= hop], model.hop_gate(e).sigmoid()
            e = gate * ((model.key(memory) @ a).softmax(0) @ memory) + (1 - gate) * e
        return e

    def classified(e, c, f):
        z = model.fusion_gate(torch.cat([e, c])).sigmoid()
        return model.classify(z * e + (1 - z) * f)

    (awful, but, came), term = vectors(model, "awful but came"), model.placeholder.token
    h = read(model.sentence_lstm, torch.stack([awful, term, but, term]))
    distance = torch.tensor([1, 0, 1, 2])
    stew, soup = gathered(h, "fish stew", distance), gathered(h, "soup", torch.tensor([4, 2, 1, 0]))
    faded = (1 - distance[:, None] / 10) * h
    c = model.context(model.pool_context.score(faded)[:, 0].softmax(0) @ h)
    assert_close(logits[0], classified(stew, c, model.fuse(torch.cat([0.8 * soup, c]))))

    alone = gathered(read(model.sentence_lstm, torch.stack([term, came])), "soup", torch.arange(2))
    assert_close(logits[2], classified(alone, torch.zeros(8), torch.zeros(8)))


@pytest.mark.parametrize(
    ("labels", "variance"),
    [(("negative", "neutral", "positive"), 43 / 64), (("bad", "fair", "good"), 23 / 64)],
)
def test_auxiliary_loss_is_on_the_variance_of_sibling_labels(labels, variance):
    """Two opposed siblings at nearness 1/2, and a lone aspect, which adds nothing."""
    model = build("dsmn", labels=labels, hidden_size=4)
    said = torch.tensor([0.25, 0.75]).log()
    extras = {
        "variance": said.expand(3, 2),
        "nearness": torch.tensor([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]),
        "count": torch.tensor([2, 2, 1]),
    }
    loss = model.loss(
        Output(torch.zeros(3, 3), extras=extras), Targets(torch.tensor([0, 2, 2]), None, None)
    )
    auxiliary = -(variance * said[0] + (1 - variance) * said[1])
    assert_close(loss, torch.tensor(3.0).log() + 10 * auxiliary * 2 / 3)
