import pytest
import torch

from absazoo.experiments.execute import build_scorer
from absazoo.experiments.plan import make_plan
from absazoo.training.loop import batch_loss
from absazoo.training.optimiser import Optimiser


@pytest.mark.parametrize("prefix", ["", "static:"])
def test_training_the_used_rows_alone_gives_the_same_weights(small_bert, prefix):
    small = {"aspect_size": 8, "channels": 8, "hidden_size": 4, "encoder_weight_decay": 0}
    small |= {"encoder": prefix + small_bert, "train_vectors": True, "weight_decay": 0}
    plan = make_plan("spa_rj", "demo", precision="float32", device="cpu", **small)
    tables, sizes = [], []
    for tells in (False, True):
        scorer = build_scorer(plan)
        table = max(scorer.model.encoder.parameters(), key=len)
        before, examples = table.detach().clone(), scorer.batcher.prepare(plan.data.train[:12])
        optimiser = Optimiser(scorer.model.train(), 4, scorer.batcher.pieces(examples) * tells)
        for start in (0, 4, 8):
            optimiser.step(batch_loss(scorer, examples[start : start + 4]))
        tables.append(table.detach() - before)
        sizes.append(sum(it.numel() for it in optimiser.tensors().values()))
    assert tables[0].abs().max() > 1e-4
    torch.testing.assert_close(*tables, atol=2e-6, rtol=0)
    assert sizes[1] < sizes[0] / 5
