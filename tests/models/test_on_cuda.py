import pytest

import absazoo
from absazoo.data.records import TASKS
from absazoo.evaluation.exam import Exam
from absazoo.experiments.plan import make_plan
from absazoo.registry import entries


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", list(entries()))
def test_a_model_trains_on_a_gpu_and_answers_there_as_on_a_cpu(
    name, task, cuda, small_bert, request
):
    if entries()[name].model.needs_parse:
        request.getfixturevalue("parser")
    options = {"task": task, "limit": 64}
    if name not in ("majority", "svm"):
        options |= {"encoder": small_bert, "epochs": 2}
    run = absazoo.run(name, "demo", device="cuda", **options)
    sentences = make_plan(name, "demo", **options).data.val
    on_gpu, on_cpu = (
        Exam(absazoo.load(run["run_dir"], device, "float32").scorer, sentences).answers()
        for device in ("cuda", "cpu")
    )
    for ours, theirs in zip(on_gpu, on_cpu, strict=True):
        assert ours.logits == pytest.approx(theirs.logits, abs=0.01)
