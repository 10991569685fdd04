import pytest
import torch

from absazoo.experiments.execute import build_scorer
from absazoo.experiments.plan import make_plan
from absazoo.training.checkpoint import Checkpoints
from absazoo.training.history import Epoch
from absazoo.training.optimiser import Optimiser


@pytest.mark.parametrize(
    ("seconds_apart", "resumed_after", "resumed_best"), [(0, 5, 4), (15, 4, 4), (25, 3, 2)]
)
def test_skipped_checkpoints_lose_no_best_epoch(
    seconds_apart, resumed_after, resumed_best, small_bert, tmp_path
):
    model = build_scorer(make_plan("lstm", "demo", encoder=f"static:{small_bert}")).model
    weight = next(it for it in model.parameters() if it.requires_grad).data
    optimiser, history = Optimiser(model, 1), []
    checkpoints = Checkpoints(tmp_path, seconds_apart=seconds_apart)
    for number, score in enumerate([0.1, 0.5, 0.3, 0.9, 0.2], 1):
        weight.fill_(number)
        history.append(Epoch(number, 1, 10.0, 0.0, {model.config.monitor: score}, {}))
        checkpoints.save(model, optimiser, history)
    checkpoints.restore_best(model, history)
    assert torch.all(weight == 4)

    after_a_kill = Checkpoints(tmp_path, seconds_apart=seconds_apart)
    assert after_a_kill.resume(model, optimiser) == history[:resumed_after]
    assert torch.all(weight == resumed_after)
    after_a_kill.restore_best(model, history[:resumed_after])
    assert torch.all(weight == resumed_best)
