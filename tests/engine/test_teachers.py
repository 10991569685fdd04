import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import expit
from torch.nn.functional import cross_entropy

import absazoo
from absazoo.batcher import Batcher
from absazoo.data.records import Aspect, Sentence
from absazoo.evaluation.exam import Exam
from absazoo.experiments import teachers
from absazoo.experiments.execute import build_scorer
from absazoo.experiments.plan import make_plan
from absazoo.experiments.workers.schedule import Here
from absazoo.model import Output, Targets

DATA = {"task": "category", "precision": "float32"}


@pytest.fixture(scope="module")
def fitted():
    return {it: absazoo.run(it, "demo", **DATA)["run_dir"] for it in ("svm", "majority")}


@pytest.fixture
def student(small_bert):
    return DATA | {"encoder": f"static:{small_bert}", "epochs": 1, "hidden_size": 8}


def test_the_teachers_take_four_fifths_of_the_sentiment_loss(student):
    model = build_scorer(make_plan("atae_lstm", "demo", label_smoothing=0.1, **student)).model
    logits, labels = torch.tensor([[2.0, 0, -1], [0, 1, 3]]), torch.tensor([0, 1])
    taught = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]])
    hard = cross_entropy(logits, labels, label_smoothing=0.1)
    loss = model.loss(Output(logits), Targets(labels, None, None, taught))
    assert loss.item() == pytest.approx((0.2 * hard + 0.8 * cross_entropy(logits, taught)).item())


def test_each_label_gets_the_mean_of_what_the_teachers_say_of_it(fitted, student, monkeypatch):
    seen, targets_of = {}, Batcher.targets

    def spy(self, examples):
        targets = targets_of(self, examples)
        if targets.taught is not None:
            labels = [(e.sentence.text, a.name) for e in examples for a in e.sentence.aspects]
            seen.update(zip(labels, targets.taught.tolist(), strict=True))
        return targets

    monkeypatch.setattr(Batcher, "targets", spy)
    absazoo.run("atae_lstm", "demo", teachers=[*map(Path, fitted.values())], **student)
    assert len(seen) > 400
    alone, said = [Sentence(text, (Aspect(name),)) for text, name in seen], []
    for scorer in (absazoo.load(run).scorer for run in fitted.values()):
        said.append([scorer.probabilities(it)[0] for it in Exam(scorer, alone).answers()])
    np.testing.assert_allclose(list(seen.values()), np.mean(said, 0), atol=1e-5)


def test_a_teacher_is_asked_once_and_the_config_repeats_the_run(fitted, student, cli, monkeypatch):
    taught = absazoo.run("atae_lstm", "demo", teachers=fitted["svm"], **student)
    assert taught["val"] != absazoo.run("atae_lstm", "demo", teachers=[], **student)["val"]
    monkeypatch.setattr(teachers, "_ask", lambda *_: pytest.fail("asked again"))
    command = ["run", "atae_lstm", "--dataset", "demo", "--precision", "float32", "--json"]
    again = cli(*command, "--config", Path(taught["run_dir"]) / "config.toml").json()
    assert again["val"] == taught["val"]


def test_the_wait_for_a_teacher_is_announced(fitted, student, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ABSAZOO_HOME", str(tmp_path))
    for announced in (True, False):  # the second run finds the answers kept
        absazoo.run("atae_lstm", "demo", teachers=fitted["svm"], **student)
        assert ("Teacher 1/1" in capsys.readouterr().err) == announced


@pytest.mark.parametrize("other", [{"task": "term"}, {"limit": 50}])
def test_a_teacher_of_other_data_is_refused(other, fitted, student):
    with pytest.raises(absazoo.UserError, match="cannot teach this run: its train split"):
        absazoo.run("atae_lstm", "demo", teachers=fitted["svm"], **student | other)


@pytest.mark.parametrize("model", ["svm", "capsnet"])
def test_a_model_that_would_ignore_its_teachers_is_refused_before_they_read(
    model, fitted, small_bert, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("ABSAZOO_HOME", str(tmp_path))
    options = ["--task", "category", "--encoder", f"static:{small_bert}"]
    done = cli("run", model, "--dataset", "demo", "--teacher", fitted["majority"], *options)
    assert done.status == 2
    assert "cannot learn from teachers" in done.stderr
    assert "Teacher 1/1" not in done.stderr


def test_another_teacher_in_the_same_folder_makes_another_cell(fitted, student, tmp_path):
    cells = []
    for run in fitted.values():
        shutil.rmtree(tmp_path / "teacher", ignore_errors=True)
        shutil.copytree(run, tmp_path / "teacher")
        result = absazoo.compare(
            ["atae_lstm"], "demo", seeds=1, teachers=tmp_path / "teacher", **student
        )
        cells.append(result["tables"][0]["rows"][0]["runs"][0])
    assert cells[0]["losses"] != cells[1]["losses"]


def test_only_teachers_that_detect_soften_the_detection_targets(fitted, demo_run, student):
    plan = make_plan("spa_rj", "demo", teachers=[demo_run["run_dir"], fitted["svm"]], **DATA)
    lessons = Here().result(teachers.lessons_of(plan.teachers, plan.data.train, plan.hardware))
    scorer = absazoo.load(demo_run["run_dir"], precision="float32").scorer
    [example] = scorer.batcher.prepare(plan.data.train[7:8])
    said = expit(scorer.answer([example])[0].detection)
    hard, soft = (
        scorer.batcher.targets([replace(example, lesson=it)]) for it in (None, lessons[7])
    )
    np.testing.assert_allclose(
        soft.present[0], 0.2 * hard.present[0].numpy() + 0.8 * said, atol=1e-5
    )


def test_workers_ask_the_teachers_and_learn_the_same(fitted, student, tmp_path, monkeypatch):
    losses = []
    for jobs in (1, 2):
        monkeypatch.setenv("ABSAZOO_HOME", str(tmp_path / str(jobs)))
        options = student | {"teachers": fitted["svm"], "jobs": jobs, "threads": 1, "seeds": 2}
        [row] = absazoo.compare(["atae_lstm"], "demo", **options)["tables"][0]["rows"]
        losses.append([run["losses"] for run in row["runs"]])
    assert losses[0] == losses[1] and len(losses[0]) == 2
