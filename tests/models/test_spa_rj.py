import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from absazoo.experiments.execute import build_scorer
from absazoo.experiments.plan import make_plan
from bench.plain_spa_rj import PlainSpaRj, make_batch

SIZES = {"aspect_size": 24, "channels": 20, "hidden_size": 8, "precision": "float32"}


def build(name, encoder, **settings):
    plan = make_plan(name, "demo", encoder=encoder, device="cpu", **SIZES, **settings)
    return plan, build_scorer(plan)


def counterparts(fast, plain):
    """Each parameter of the fast model, with the plain model's that it stacks or equals."""
    for name, parameter in fast.named_parameters():
        owner, _, leaf = name.rpartition(".")
        if name.startswith("encoder.model."):
            yield parameter, [plain.bert.get_parameter(name.removeprefix("encoder.model."))]
        elif owner in ("w_a", "conv"):
            yield parameter, [plain.get_parameter(name)]
        elif owner.startswith("lstm"):
            yield parameter, [plain.lstm.get_parameter(leaf + "_reverse" * ("back" in owner))]
        else:
            path = f"{owner}.w_c.bias" if leaf == "b_c" else f"{name}.weight"
            yield parameter, [category.get_parameter(path) for category in plain.categories]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("spa_rj", {}),
        ("spa_rj", {"acd_alpha": 1.5, "acsa_alpha": 1.25, "gamma": 0.2, "kernel_size": 5}),
        ("da_rj", {}),
        ("spa_st", {}),
        ("da_st", {}),
        ("spa_rj_no_residual", {}),
    ],
)
def test_fast_model_equals_the_equations_in_logits_and_gradients(name, settings, small_bert):
    plan, scorer = build(name, small_bert, **settings)
    fast, schema = scorer.model.eval(), plan.data.schema
    plain = PlainSpaRj(plan.config, AutoModel.from_pretrained(small_bert), schema).eval()
    with torch.no_grad():
        for key, parameter in fast.named_parameters():
            if key.endswith(("w_q", "w_k")):
                parameter *= 6  # sharp enough for entmax to give zeros
            elif key.endswith("b_c"):
                parameter.normal_()
        for ours, theirs in counterparts(fast, plain):
            for part, target in zip(ours.view(len(theirs), -1), theirs, strict=True):
                target.copy_(part.view_as(target))

    sentences = plan.data.train[:9] + [s for s in plan.data.train if not s.aspects][:1]
    examples = scorer.batcher.prepare(sentences)
    batch = scorer.batcher.collate(examples)
    plain_batch = make_batch(sentences, schema, AutoTokenizer.from_pretrained(small_bert))
    output, (detection, sentiment) = fast(batch), plain(plain_batch)

    torch.testing.assert_close(output.logits, sentiment[batch.sentence_of, batch.category])
    if fast.finds_aspects:
        torch.testing.assert_close(output.detection, detection)
    on_words = output.attention["sentiment"][batch.sentence.mask[batch.sentence_of]]
    if not settings:
        assert (on_words == 0).any() == name.startswith("spa")

    fast.loss(output, scorer.batcher.targets(examples)).backward()
    plain.loss(plain_batch).backward()
    for ours, theirs in counterparts(fast, plain):
        expected = torch.stack([parameter.grad for parameter in theirs]).view_as(ours)
        tolerance = (
            1e-4 * expected.abs().max().item() + 1e-7
        )  # some gradients are zero but for rounding
        torch.testing.assert_close(ours.grad, expected, rtol=0, atol=tolerance)


def gammas(model, *epochs):
    seen = []
    for detection, accuracy in epochs:
        model.after_validation({"detection_accuracy": detection, "accuracy": accuracy})
        seen.append(model.tracked()["gamma"])
    return seen


def test_gamma_follows_sentiment_accuracy_once_detection_has_been_good(small_bert):
    epochs = [(0.91, 0.6), (0.92, 0.7), (0.90, 0.8)]
    adaptive, fixed = (build(name, small_bert)[1].model for name in ("spa_rj", "spa_rj_no_balance"))
    assert gammas(adaptive, *epochs) == pytest.approx([0.5, 0.3, 0.2])
    assert gammas(fixed, *epochs) == [0.5, 0.5, 0.5]


def test_category_names_are_encoded_once_in_use_and_again_when_the_weights_change(small_bert):
    (plan, scorer), (_, other) = (build("spa_rj", small_bert, seed=seed) for seed in (0, 1))
    examples, passes = scorer.batcher.prepare(plan.data.val[:1]), []
    scorer.model.encoder.model.register_forward_hook(lambda *_: passes.append(1))
    for _ in range(3):
        (answer,) = scorer.answer(examples)
    assert len(passes) == 1 + 3
    uncached = scorer.model(scorer.batcher.collate(examples)).logits
    torch.testing.assert_close(torch.tensor(answer.logits), uncached)
    scorer.model.load_state_dict(other.model.state_dict())
    assert (scorer.answer(examples)[0].logits == other.answer(examples)[0].logits).all()
