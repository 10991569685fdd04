"""The model interface: B sentences and P queries in, P rows of logits out.

Shapes: B sentences, P queries, R rows of a view, T words, N categories, C classes.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from torch import Tensor, nn

from absazoo.config import ModelConfig
from absazoo.data.records import Schema, Sentence, Span, Task
from absazoo.encoders.base import Encoder
from absazoo.encoders.view import View
from absazoo.nn import Entmax

ViewName = Literal["sentence", "aspect", "categories", "pair", "located", "prompt"]
OUTSIDE, BEGIN, INSIDE = range(3)  # a word's place in a term
IGNORED = -100  # a target that torch's losses skip
TEACHERS_SHARE = 0.8  # of what is learned; the labels keep the rest


@dataclass(frozen=True)
class Targets:
    """The right answers. Only a model's `loss` and `fit` see them."""

    labels: Tensor  # (P,)
    present: Tensor  # (B, N), 1.0 where the sentence mentions the category; teachers soften it
    tags: Tensor  # (B, T): OUTSIDE, BEGIN or INSIDE; IGNORED on padding
    taught: Tensor | None = None  # (P, C): the teachers' probabilities, if the run has any


@dataclass(frozen=True)
class Batch:
    """The queries are the sentences' aspects, in order. A model gets the views that it declares."""

    sentences: list[Sentence]  # without labels
    words: list[list[Span]]
    sentence_of: Tensor  # (P,)
    category: Tensor  # (P,): an index into the schema's categories; 0 for every term
    views: Mapping[ViewName, View]

    @property
    def sentence(self) -> View:
        """A row per sentence. A term's span is marked; a category has none."""
        return self.views["sentence"]

    @property
    def aspect(self) -> View:
        """A row per distinct aspect: its words alone."""
        return self.views["aspect"]

    @property
    def categories(self) -> View:
        """A row per category of the schema: its name. Absent on the term task."""
        return self.views["categories"]

    @property
    def pair(self) -> View:
        """A row per query: sentence, separator, aspect. A term's span is in the sentence."""
        return self.views["pair"]

    @property
    def located(self) -> View:
        """A view that always has a span: `sentence` for terms, `pair` for categories."""
        return self.views["located"]

    @property
    def prompt(self) -> View:
        """A row per sentence, followed by every category's name; for terms, `sentence`."""
        return self.views["prompt"]


@dataclass(frozen=True)
class Output:
    logits: Tensor  # (P, C)
    # Each (P, T) over a view that starts with the sentence. "sentiment" is shown as the evidence.
    attention: Mapping[str, Tensor] = field(default_factory=dict)
    extras: Mapping[str, Tensor] = field(default_factory=dict)  # for the model's own `loss`
    penalty: Tensor | float = 0.0  # added to the loss
    detection: Tensor | None = None  # (B, N) logits
    tags: Tensor | None = None  # (B, T, 3) logits of OUTSIDE, BEGIN and INSIDE


@dataclass(frozen=True)
class Paper:
    citation: str
    native_tasks: tuple[Task, ...]  # a run on another task is marked "adapted"
    basis: Literal["paper", "authors' code", "third-party code", "reconstruction", "ours"]


class Model(nn.Module):
    paper: ClassVar[Paper]
    views: ClassVar[frozenset[ViewName]] = frozenset({"sentence"})
    needs_parse: ClassVar[bool] = False
    needs_context: ClassVar[bool] = False  # word vectors cannot serve it
    independent_aspects: ClassVar[bool] = False  # so rows with one text may share a pass

    # What the contract tests may expect of it.
    reads_text: ClassVar[bool] = True
    aspect_blind: ClassVar[bool] = False
    tells_occurrences_apart: ClassVar[bool] = False  # of one term in one sentence
    inert_parameters: tuple[str, ...] = ()  # prefixes of names that, by design, get no gradient

    def __init__(self, config: ModelConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__()
        self.config, self.encoder, self.schema = config, encoder, schema

    @property
    def finds_aspects(self) -> bool:
        """Whether it detects categories or tags terms; only a `JointModel` can."""
        return False

    def forward(self, batch: Batch) -> Output:
        raise NotImplementedError

    def loss(self, output: Output, targets: Targets) -> Tensor:
        return self.sentiment_loss(output, targets) + output.penalty

    def sentiment_loss(self, output: Output, targets: Targets) -> Tensor:
        """Mean cross-entropy over the queries; zero when there are none."""
        total = nn.functional.cross_entropy(
            output.logits.float(),
            targets.labels,
            reduction="sum",
            label_smoothing=self.config.label_smoothing,
        )
        if targets.taught is not None:
            soft = -(targets.taught * output.logits.float().log_softmax(-1)).sum()
            total = total.lerp(soft, TEACHERS_SHARE)
        return total / max(len(targets.labels), 1)

    def after_validation(self, scores: Mapping[str, float]) -> None:
        """React to an epoch's validation scores. Keep such state in buffers, which are saved."""

    def tracked(self) -> dict[str, float]:
        """Values to log with each epoch: by default, the alphas that are learned."""
        return {
            "_".join([*re.findall(r"[^._]+", name.removesuffix("entmax")), "alpha"]): alpha.item()
            for name, layer in self.named_modules()
            if isinstance(layer, Entmax) and isinstance(alpha := layer.alpha, Tensor)
        }

    def trained_size(self) -> int:
        """How many numbers training sets."""
        return sum(parameter.numel() for parameter in self.parameters() if parameter.requires_grad)


@dataclass(frozen=True)
class Reading:
    """What a `JointModel` makes of sentences before any query."""

    states: Mapping[str, Tensor]
    detection: Tensor | None = None
    tags: Tensor | None = None


class JointModel(Model):
    """A model that also finds aspects. On raw text, what `read` finds becomes the queries."""

    @property
    def finds_aspects(self) -> bool:
        return self.schema.task == "category"

    def read(self, batch: Batch) -> Reading:
        """All that does not depend on the queries."""
        raise NotImplementedError

    def answer(self, reading: Reading, batch: Batch) -> Output:
        """The logits of one or more queries."""
        raise NotImplementedError

    def forward(self, batch: Batch, reading: Reading | None = None) -> Output:
        reading = reading or self.read(batch)
        if len(batch.sentence_of):
            output = self.answer(reading, batch)
        else:
            output = Output(batch.sentence_of.new_zeros(0, len(self.schema.labels)).float())
        return replace(output, detection=reading.detection, tags=reading.tags)


class FittedModel(Model):
    """A model that is fitted in one call, not by gradient steps, and uses no encoder."""

    views = frozenset()

    def fit(self, train: Batch, train_labels: Tensor, val: Batch, val_labels: Tensor) -> None:
        raise NotImplementedError

    def trained_size(self) -> int:
        return sum(tensor.numel() for tensor in self.state_dict().values())

    def vocabulary(self) -> Any:
        """A JSON value to save beside the tensors."""

    def restore(self, vocabulary: Any) -> None:
        """Take back what `vocabulary` gave, and size the tensors that are about to be loaded."""
