"""Running a model over sentences. Validation, testing and prediction all go through here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit, softmax
from torch import Tensor

from absazoo.batcher import Batcher, Example
from absazoo.data.records import Aspect, Sentence, Span
from absazoo.inference.hardware import Hardware
from absazoo.inference.saved_model import Calibration
from absazoo.model import INSIDE, OUTSIDE, JointModel, Model, Output, Reading

Floats = NDArray[np.float32]

_WORDS_PER_BATCH = {"cpu": 2048, "cuda": 32768}
_NEAR_TIE = 0.25  # in logits: more than bf16's rounding was seen to move them


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's answer on one sentence of n words, about its K aspects."""

    sentence: Sentence
    words: list[Span]
    logits: Floats  # (K, C)
    attention: dict[str, Floats]  # each (K, n)
    detection: Floats | None  # (N,) logits
    tags: Floats | None  # (n, 3) logits


class Scorer:
    def __init__(
        self, model: Model, hardware: Hardware, calibration: Calibration | None = None
    ) -> None:
        self.model, self.hardware = model.to(hardware.device), hardware
        if hardware.precision == "int8":
            model.encoder.quantise()
        self.schema = model.schema
        self.calibration = calibration or Calibration()
        self.batcher = Batcher(model, hardware.device)

    def answer(
        self, examples: Sequence[Example], find: bool = False, uses_tags: bool = False
    ) -> list[Answer]:
        """Answer about each example's aspects or, with `find`, about those that the model finds.

        `uses_tags` says that the caller will pass the answers to `found`.
        """
        if self.model.training:  # each call of `eval` makes a model drop what it has cached
            self.model.eval()
        answers = self.single_pass(examples, find, self.hardware)
        if self.hardware.precision == "bf16":
            # Rounding depends on the batch; a label must not.
            close = [i for i, it in enumerate(answers) if self._is_near_tie(it, find or uses_tags)]
            exact = replace(self.hardware, precision="float32")
            again = self.single_pass([examples[index] for index in close], find, exact)
            for index, answer in zip(close, again, strict=True):
                answers[index] = answer
        return answers

    def probabilities(self, answer: Answer) -> Floats:
        """(K, C), calibrated."""
        calibrated: Floats = softmax(answer.logits / self.calibration.temperature, axis=-1)
        return calibrated

    def found(self, answer: Answer) -> list[Aspect]:
        """The categories that the model detects in the sentence, or the terms that it tags."""
        if answer.detection is not None:
            present = expit(answer.detection) >= self.calibration.detection_threshold
            return [Aspect(self.schema.categories[index]) for index in np.flatnonzero(present)]
        spans = [] if answer.tags is None else _tagged_spans(answer.tags.argmax(-1), answer.words)
        return [Aspect(answer.sentence.text[start:end], span=(start, end)) for start, end in spans]

    def single_pass(
        self, examples: Sequence[Example], find: bool, hardware: Hardware
    ) -> list[Answer]:
        """`answer`, with near ties left as they fall."""
        answer_of: dict[int, Answer] = {}
        with torch.no_grad(), hardware.autocast():
            for indices in self._batches(examples):
                answers = self._batch([examples[index] for index in indices], find)
                answer_of.update(zip(indices, answers, strict=True))
        return [answer_of.get(i) or self._silence(example) for i, example in enumerate(examples)]

    def _batches(self, examples: Sequence[Example]) -> Iterator[list[int]]:
        """Sentences of like length, up to a budget of padded words."""
        wanted = (
            i for i, e in enumerate(examples) if e.sentence.aspects or self.model.finds_aspects
        )
        indices: list[int] = []
        rows = 0
        for index in sorted(wanted, key=lambda index: len(examples[index].words)):
            example = examples[index]
            more = max([1, *map(len, example.rows.values())])
            if indices and (rows + more) * len(example.words) > self._budget:
                yield indices
                indices, rows = [], 0
            indices.append(index)
            rows += more
        if indices:
            yield indices

    @property
    def _budget(self) -> int:
        return _WORDS_PER_BATCH[self.hardware.device.type]

    def _batch(self, examples: list[Example], find: bool) -> list[Answer]:
        if not (find and isinstance(self.model, JointModel)):
            return _per_sentence(examples, self.model(self.batcher.collate(examples)))
        unasked = [example.asking(()) for example in examples]
        batch = self.batcher.collate(unasked)
        reading: Reading = self.model.read(batch)
        overview = _per_sentence(unasked, self.model(batch, reading))
        asked = [e.asking(self.found(answer)) for e, answer in zip(examples, overview, strict=True)]
        return _per_sentence(asked, self.model(self.batcher.collate(asked), reading))

    def _silence(self, example: Example) -> Answer:
        nothing = np.zeros((0, len(self.schema.labels)), np.float32)
        return Answer(example.sentence, example.words, nothing, {}, None, None)

    def _is_near_tie(self, answer: Answer, of_tags_too: bool) -> bool:
        choices = [answer.logits]
        if of_tags_too and answer.tags is not None:
            choices.append(answer.tags)
        margins = [np.diff(np.sort(logits)[:, -2:]).ravel() for logits in choices]
        if answer.detection is not None:
            threshold = self.calibration.detection_threshold
            margins.append(abs(answer.detection - np.log(threshold / (1 - threshold))))
        return bool((np.concatenate(margins) < _NEAR_TIE).any())


def _per_sentence(examples: Sequence[Example], output: Output) -> list[Answer]:
    logits = _numpy(output.logits)
    attention = {name: _numpy(weights) for name, weights in output.attention.items()}
    detection, tags = (it if it is None else _numpy(it) for it in (output.detection, output.tags))
    answers, end = [], 0
    for index, example in enumerate(examples):
        start, end, length = end, end + len(example.sentence.aspects), len(example.words)
        answers.append(
            Answer(
                example.sentence,
                example.words,
                logits[start:end],
                {name: weights[start:end, :length] for name, weights in attention.items()},
                None if detection is None else detection[index],
                None if tags is None else tags[index, :length],
            )
        )
    return answers


def _numpy(values: Tensor) -> Floats:
    return values.float().cpu().numpy()


def _tagged_spans(tags: NDArray[np.intp], words: list[Span]) -> list[Span]:
    spans: list[Span] = []
    for index, (start, end) in enumerate(words):
        if tags[index] == INSIDE and index and tags[index - 1] != OUTSIDE:
            spans[-1] = (spans[-1][0], end)
        elif tags[index] != OUTSIDE:
            spans.append((start, end))
    return spans
