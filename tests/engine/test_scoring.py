from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit, softmax

import absazoo
from absazoo.data.dataset import DataOptions, load_test
from absazoo.data.records import Aspect, Schema, Sentence
from absazoo.evaluation.calibration import calibrate, calibration_error
from absazoo.evaluation.exam import Exam, Prediction
from absazoo.evaluation.metrics import score, sentiment_scores
from absazoo.inference.scorer import Answer


def prediction(label, predicted, confidence=1.0):
    return Prediction(0, "", None, "food", None, label, predicted, confidence, None)


def answer(aspects, logits, detection=None, attention=None):
    return Answer(
        Sentence("x", tuple(aspects)), [], np.array(logits), attention or {}, detection, None
    )


@pytest.fixture(scope="module")
def scorer(demo_run):
    return absazoo.load(demo_run["run_dir"], precision="float32").scorer


@pytest.fixture(scope="module")
def sentences():
    return load_test(DataOptions(dataset="demo", task="category"))


def test_macro_f1_counts_classes_that_are_never_predicted():
    scores = sentiment_scores([prediction(label, "a") for label in "aaab"], ["a", "b", "c"])
    assert scores["accuracy"] == 0.75
    assert scores["macro_f1"] == pytest.approx(2 * 0.75 / (3 * 1.75))


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    answers = [prediction("a", said, 0.95) for said in "aaab"] + [prediction("a", "a", 0.55)]
    assert calibration_error(answers) == pytest.approx((4 * 0.2 + 0.45) / 5)


def test_calibration_undoes_overconfidence_and_finds_the_threshold():
    random, schema = np.random.default_rng(0), Schema("category", ("a", "b", "c"), ("x", "y"))
    answers = []
    for logits in random.normal(size=(2000, 3)):
        label = random.choice(schema.labels, p=softmax(logits))
        answers.append(answer([Aspect("x", label)], [3 * logits], logit([0.22, 0.17])))
    calibration = calibrate(answers, schema)
    assert calibration.temperature == pytest.approx(3, rel=0.1)
    assert calibration.detection_threshold == 0.2


def test_scores_of_known_answers(scorer):
    asked = (Aspect("food", "positive"), Aspect("price", "negative"))
    exam = Exam(
        scorer, [Sentence("x", (*asked, Aspect("parking", "negative")), (Aspect("service"),))]
    )
    detected = [
        9.0 if name in ("food", "drinks", "service") else -9.0 for name in scorer.schema.categories
    ]
    weights = {"sentiment": np.array([[1.0, 0.0], [0.5, 0.5]])}
    scores = score(exam, [answer(asked, [[0, 0, 1.0]] * 2, np.array(detected), weights)])
    assert scores["accuracy"] == pytest.approx(1 / 3)  # the unknown category counts, as wrong
    assert scores["unanswerable"] == 1
    assert scores["detection_f1"] == pytest.approx(2 * 2 / (4 + 3))
    assert scores["end_to_end_f1"] == pytest.approx(2 * 1 / (3 + 2))
    assert scores["attention_zeros"] == {"sentiment": 0.25}
    assert scores["only_class_predicted"] == "positive"


def test_finding_aspects_gives_the_logits_that_asking_about_them_gives(scorer, sentences):
    found = scorer.answer(scorer.batcher.prepare([Sentence(s.text) for s in sentences]), find=True)
    asked = scorer.answer(scorer.batcher.prepare([it.sentence for it in found]))
    assert sum(len(it.logits) for it in found) > 50
    for first, second in zip(found, asked, strict=True):
        np.testing.assert_allclose(first.logits, second.logits, atol=1e-4)


def test_bf16_gives_the_labels_of_float32(scorer, sentences, monkeypatch):
    examples = scorer.batcher.prepare(sentences[:40])
    exact = scorer.answer(examples, find=True)
    monkeypatch.setattr(scorer, "hardware", replace(scorer.hardware, precision="bf16"))
    fast = scorer.answer(examples, find=True)
    assert [it.sentence.aspects for it in fast] == [it.sentence.aspects for it in exact]
    ours, theirs = (np.concatenate([it.logits for it in answers]) for answers in (fast, exact))
    assert abs(ours - theirs).max() > 1e-4  # so bf16 really ran
    assert (ours.argmax(1) == theirs.argmax(1)).all()
