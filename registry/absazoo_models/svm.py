"""A linear SVM on n-grams, in the style of NRC-Canada but without its lexicons.

After Kiritchenko, Zhu, Cherry and Mohammad, "NRC-Canada-2014: Detecting Aspects and Sentiment in
Customer Reviews", SemEval 2014, https://aclanthology.org/S14-2076. The features are our own
reduction, with no lexicons, word clusters or parse; compare it with their lexicon-free scores.

Features are binary, come from the training split alone, and are scaled to unit length. Each class
has one classifier against the rest, with the squared hinge loss. The logits are their margins.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from absazoo.plugin import (
    Batch,
    Encoder,
    FittedModel,
    ModelConfig,
    Output,
    Paper,
    Schema,
    Size,
    Task,
    Uniform,
    register,
    word_range,
)

_COSTS = (0.01, 0.1, 1.0, 10.0)
_NEGATORS = {"cannot", "neither", "never", "no", "nobody", "none", "nor", "not", "nothing"}

Cost = Annotated[float, Field(gt=0)] | Literal["auto"]  # auto: the best of _COSTS on validation


class SvmConfig(ModelConfig):
    cost: Annotated[Cost, Uniform(0.01, 100, log=True)] = "auto"
    window: Annotated[Size, Uniform(2, 10)] = 5  # words on each side of a term

    def idle(self, task: Task) -> set[str]:
        return {"window"} if task == "category" else set()


def mark_negation(words: Sequence[str]) -> list[str]:
    """Suffix the words between a negator and the next punctuation mark."""
    marked, negated = [], False
    for word in words:
        negated = negated and word[0].isalnum()
        marked.append(f"{word}_NEG" if negated else word)
        negated = negated or word in _NEGATORS or word.endswith("n't")
    return marked


def features(batch: Batch, window: int) -> Iterator[list[str]]:
    """Each query's features, without repeats."""
    for sentence, spans in zip(batch.sentences, batch.words, strict=True):
        plain = [sentence.text[start:end].lower().replace("\u2019", "'") for start, end in spans]
        words = mark_negation(plain)
        grams = _ngrams(words)
        for aspect in sentence.aspects:
            if aspect.span:
                first, end = word_range(spans, aspect.span)
                left, right = words[max(first - window, 0) : first], words[end : end + window]
                families = {
                    "aspect": plain[first:end],
                    "left": _ngrams(left),
                    "right": _ngrams(right),
                    f"near {' '.join(plain[first:end])}": left + right,
                }
            else:
                families = {"aspect": [aspect.name], f"about {aspect.name}": grams}
            families["sentence"] = grams
            yield sorted({f"{name}: {it}" for name, members in families.items() for it in members})


def _ngrams(words: list[str]) -> list[str]:
    return words + [" ".join(pair) for pair in pairwise(words)]


@register("svm", SvmConfig, "A linear SVM on n-grams, NRC-style, without lexicons")
class Svm(FittedModel):
    paper = Paper("After Kiritchenko et al., SemEval 2014", ("category", "term"), "ours")
    tells_occurrences_apart = True
    config: SvmConfig
    weight: Tensor  # (features, classes)
    bias: Tensor
    cost: Tensor

    def __init__(self, config: SvmConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.register_buffer("bias", torch.zeros(len(schema.labels)))
        self.register_buffer("cost", torch.zeros((), dtype=torch.float64))
        self.restore([])

    def vocabulary(self) -> list[str]:
        return list(self.row_of)

    def restore(self, vocabulary: list[str]) -> None:
        self.row_of = {feature: row for row, feature in enumerate(vocabulary)}
        self.register_buffer("weight", self.bias.new_zeros(len(vocabulary), len(self.bias)))

    def fit(self, train: Batch, train_labels: Tensor, val: Batch, val_labels: Tensor) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.metrics import accuracy_score, f1_score

        vectoriser = TfidfVectorizer(analyzer=list, use_idf=False)
        rows = vectoriser.fit_transform(features(train, self.config.window))
        self.restore(vectoriser.get_feature_names_out().tolist())

        def score(cost: float) -> float:
            self._solve(rows, train_labels.cpu(), cost)
            gold, said = val_labels.cpu(), self(val).logits.argmax(1).cpu()
            if self.config.monitor == "accuracy":
                return float(accuracy_score(gold, said))
            classes = range(len(self.bias))
            return float(f1_score(gold, said, labels=classes, average="macro", zero_division=0))

        cost = max(_COSTS, key=score) if self.config.cost == "auto" else self.config.cost
        self._solve(rows, train_labels.cpu(), cost)

    def _solve(self, rows: Any, labels: Tensor, cost: float) -> None:
        from sklearn.svm import LinearSVC

        self.cost.fill_(cost)
        for label in range(len(self.bias)):
            own = (labels == label).numpy()
            if own.all() or not own.any():  # nothing to separate
                self.bias[label] = 1 if own.any() else -1
                continue
            fitted = LinearSVC(C=cost, random_state=0).fit(rows, own)
            self.weight[:, label] = torch.as_tensor(fitted.coef_[0])
            self.bias[label] = fitted.intercept_[0]

    def forward(self, batch: Batch) -> Output:
        known = [
            [self.row_of[feature] for feature in query if feature in self.row_of]
            for query in features(batch, self.config.window)
        ]
        rows = batch.sentence_of.new_tensor([row for query in known for row in query])
        edges = rows.new_tensor([0, *accumulate(map(len, known))])
        sums = nn.functional.embedding_bag(rows, self.weight, edges[:-1], mode="sum")
        return Output(sums / edges.diff().clamp(min=1).sqrt()[:, None] + self.bias)

    def tracked(self) -> dict[str, float]:
        return {"cost": float(self.cost)}
