"""The contract that every model keeps. Plugin authors can call `check_contract` from a test.

It needs no network: the encoders are tiny and random.
"""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from absazoo.data.records import Aspect, Schema, Sentence, Task
from absazoo.encoders.base import Encoder
from absazoo.encoders.tokenising import PieceTokenizer
from absazoo.encoders.transformer import TransformerEncoder
from absazoo.encoders.vectors import StaticEncoder
from absazoo.evaluation.exam import Exam
from absazoo.inference import saved_model
from absazoo.inference.hardware import Hardware
from absazoo.inference.scorer import Floats, Scorer
from absazoo.model import FittedModel
from absazoo.registry import Entry, lookup
from absazoo.training.loop import batch_loss, fit, prepare_training

EncoderKind = Literal["transformer", "vectors"]

_WIDTH = 48
_ATTEMPTS = 3
_MOST_STEPS = 150
_TOLERANCE = 1e-4
_OPINIONS = {  # term, category, label
    "The soup was lovely but the waiter was rude.": [
        ("soup", "food", "positive"),
        ("waiter", "service", "negative"),
    ],
    "Awful fish stew, though our host could not be kinder.": [
        ("fish stew", "food", "negative"),
        ("host", "service", "positive"),
    ],
    "We asked for the bill and then we walked slowly home along the old river.": [
        ("bill", "price#level", "neutral")
    ],
    "A fair charge for stale bread.": [
        ("charge", "price#level", "positive"),
        ("bread", "food", "negative"),
    ],
    "Staff came by.": [("Staff", "service", "neutral")],
    "It was raining.": [],
}


def check_contract(name: str, task: Task, encoder: EncoderKind = "transformer") -> None:
    """Train the registered model on a few sentences, and raise `AssertionError` if it is faulty."""
    entry = lookup(name)
    sentences = contract_sentences(task)
    if entry.model.aspect_blind:
        sentences = [replace(sentence, aspects=sentence.aspects[:1]) for sentence in sentences]
    for seed in range(_ATTEMPTS):  # a sound model can be stuck with one label wrong, by bad luck
        torch.manual_seed(seed)
        scorer = _trained(entry, encoder, Schema.of(task, sentences), sentences)
        if not entry.model.reads_text or _is_fitted(scorer, sentences):
            break
    else:
        _expect(False, "it cannot overfit a few examples")
    checks: tuple[Callable[[Scorer, list[Sentence]], None], ...] = (
        _company_changes_nothing,
        _labels_change_nothing,
        _other_aspects_change_nothing,
        _aspects_are_told_apart,
        _odd_sentences_work,
    )
    for check in checks:
        check(scorer, sentences)
    _survives_saving(entry, scorer, sentences)
    _runs_on_other_hardware(scorer, sentences)


def contract_sentences(task: Task) -> list[Sentence]:
    return [
        Sentence(
            text,
            tuple(
                _term(text.index(term), term, label) if task == "term" else Aspect(name, label)
                for term, name, label in opinions
            ),
        )
        for text, opinions in _OPINIONS.items()
    ]


def _term(start: int, term: str, label: str | None = None) -> Aspect:
    return Aspect(term, label, (start, start + len(term)))


def tiny_tokenizer() -> Tokenizer:
    """BERT's scheme, over the contract's words; any other word is spelt out in letters."""
    words = {
        w for line in _OPINIONS for w in "".join(c if c.isalpha() else " " for c in line).split()
    }
    letters = [*"abcdefghijklmnopqrstuvwxyz.,"]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{letter}" for letter in letters)]
    pieces += sorted({word.lower() for word in words} - set(pieces))
    tokenizer = Tokenizer(models.WordPiece({piece: id_ for id_, piece in enumerate(pieces)}))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def tiny_encoder(kind: EncoderKind) -> Encoder:
    tokenizer = tiny_tokenizer()
    size = tokenizer.get_vocab_size()
    if kind == "vectors":
        table = 0.4 * torch.randn(size, _WIDTH)
        return StaticEncoder(table, PieceTokenizer(tokenizer, None)).requires_grad_(False)
    from transformers import BertConfig, BertModel

    config = BertConfig(
        vocab_size=size,
        hidden_size=_WIDTH,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=_WIDTH,
        max_position_embeddings=64,
        initializer_range=0.1,
    )
    return TransformerEncoder(BertModel(config), tokenizer)


def _trained(entry: Entry, kind: EncoderKind, schema: Schema, sentences: list[Sentence]) -> Scorer:
    encoder = Encoder() if issubclass(entry.model, FittedModel) else tiny_encoder(kind)
    model = entry.model(entry.config(**entry.preset), encoder, schema)
    scorer = Scorer(model, Hardware.choose("cpu", "float32"))
    if isinstance(model, FittedModel):
        fit(model, prepare_training(scorer, sentences), Exam(scorer, sentences))
    else:
        _every_parameter_learns(scorer, sentences)
    return scorer


def _every_parameter_learns(scorer: Scorer, sentences: list[Sentence]) -> None:
    """Train until the examples are fitted; every parameter must get a gradient on the way."""
    model, examples = scorer.model, prepare_training(scorer, sentences)
    batch, targets = scorer.batcher.collate(examples), scorer.batcher.targets(examples)
    trained = {name: it for name, it in model.named_parameters() if it.requires_grad}
    optimiser = torch.optim.Adam(trained.values(), lr=2e-3, fused=True)
    waiting = {name for name in trained if not name.startswith(model.inert_parameters)}
    waiting = {name for name in waiting if not name.endswith("key.bias") or "encoder" not in name}
    for step in range(_MOST_STEPS):
        output = model.train(step == 0)(batch)  # dropout must run, but would slow the fitting
        loss = model.loss(output, targets)
        _expect(bool(loss.isfinite()), "its loss is not finite")
        optimiser.zero_grad()
        loss.backward()
        if waiting:
            sizes = {
                name: it.grad.abs().max() for name, it in trained.items() if it.grad is not None
            }
            noise = 1e-6 * max(sizes.values())
            waiting -= {name for name, size in sizes.items() if size > noise}
        if step > 4 and torch.equal(output.logits.argmax(1), targets.labels):
            break
        optimiser.step()
    _expect(not waiting, f"no gradient reaches {sorted(waiting)}; see `inert_parameters`")


def _is_fitted(scorer: Scorer, sentences: list[Sentence]) -> bool:
    logits = _logits(scorer, sentences)
    said = [scorer.schema.labels[index] for index in logits.argmax(1)]
    by_luck = not scorer.model.aspect_blind and _same(logits[0], logits[1])  # their labels differ
    return not by_luck and said == [aspect.label for it in sentences for aspect in it.aspects]


def _company_changes_nothing(scorer: Scorer, sentences: list[Sentence]) -> None:
    alone = np.concatenate([_logits(scorer, [sentence]) for sentence in sentences])
    _expect(
        _same(alone, _logits(scorer, sentences)), "its logits depend on the batch or its padding"
    )


def _other_aspects_change_nothing(scorer: Scorer, sentences: list[Sentence]) -> None:
    if scorer.model.independent_aspects:
        apart = [replace(it, aspects=(aspect,)) for it in sentences for aspect in it.aspects]
        holds = _same(_logits(scorer, apart), _logits(scorer, sentences))
        _expect(holds, "it has `independent_aspects = True` wrongly")


def _labels_change_nothing(scorer: Scorer, sentences: list[Sentence]) -> None:
    withheld = [
        replace(s, aspects=tuple(replace(a, label=None) for a in s.aspects)) for s in sentences
    ]
    _expect(_same(_logits(scorer, withheld), _logits(scorer, sentences)), "it sees the labels")


def _aspects_are_told_apart(scorer: Scorer, sentences: list[Sentence]) -> None:
    model, task = scorer.model, scorer.schema.task
    first, second = _logits(scorer, contract_sentences(task)[:1])
    blind = _same(first, second)
    _expect(blind == model.aspect_blind, f"it has `aspect_blind = {model.aspect_blind}` wrongly")
    # On word vectors, a model that pools the span's states sees the same term twice.
    if task == "term" and model.tells_occurrences_apart and model.encoder.contextual:
        text = "The soup was lovely but then the old soup was stale."
        twice = tuple(_term(text.index("soup", after), "soup") for after in (0, 10))
        first, second = _logits(scorer, [Sentence(text, twice)])
        _expect(not _same(first, second), "it confuses two occurrences of one term")


def _odd_sentences_work(scorer: Scorer, sentences: list[Sentence]) -> None:
    """One word; only the term; more than an encoder's window; a character that it drops."""
    long = "It was raining. " * 20 + "The soup"
    terms = [("Soup", 0), ("Fish stew", 0), (long, len(long) - 4), ("\ufffd", 0)]
    odd = [
        Sentence(text, (_term(start, text[start:]),))
        if scorer.schema.task == "term"
        else Sentence(text, (Aspect("food"),))
        for text, start in terms
    ]
    _expect(bool(np.isfinite(_logits(scorer, odd)).all()), "an odd sentence gives NaN or infinity")
    _company_changes_nothing(scorer, [*odd, sentences[0]])
    for answer in scorer.answer(scorer.batcher.prepare(odd)):
        for name, weights in answer.attention.items():
            fits = weights.shape == (1, len(answer.words)) and np.isfinite(weights).all()
            _expect(bool(fits), f"its {name} attention does not index the sentence's words")


def _survives_saving(entry: Entry, scorer: Scorer, sentences: list[Sentence]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        saved_model.save(Path(scratch, "saved"), entry.name, scorer.model, scorer.calibration)
        model, _ = saved_model.load(Path(scratch, "saved").rename(Path(scratch, "moved")))
    loaded = _logits(Scorer(model, scorer.hardware), sentences)
    _expect(_same(loaded, _logits(scorer, sentences)), "saving and loading changes its logits")


def _runs_on_other_hardware(scorer: Scorer, sentences: list[Sentence]) -> None:
    """bf16 is emulated where need be; CUDA is tried where there is a GPU."""
    expected = _logits(scorer, sentences)
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        other = Scorer(scorer.model, Hardware.choose(device, "bf16"))
        same = np.array_equal(_logits(other, sentences).argmax(1), expected.argmax(1))
        _expect(same, f"its labels change in bf16 on {device}")
        if not isinstance(other.model, FittedModel):
            other.model.train()
            loss = batch_loss(other, prepare_training(other, sentences))
            loss.backward()
            _expect(bool(loss.isfinite()), f"its loss is not finite in bf16 on {device}")


def _logits(scorer: Scorer, sentences: Sequence[Sentence]) -> Floats:
    answers = scorer.answer(scorer.batcher.prepare(sentences))
    return np.concatenate([answer.logits for answer in answers])


def _same(first: Floats, second: Floats) -> bool:
    return np.allclose(first, second, rtol=0, atol=_TOLERANCE)


def _expect(holds: bool, fault: str) -> None:
    if not holds:
        raise AssertionError(f"The model breaks the contract: {fault}.")
