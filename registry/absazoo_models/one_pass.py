"""One pass: a sentence is encoded once, and gives all its aspects and their sentiments.

Our own model. For categories, every category's name follows the sentence in the same sequence,
whichever are asked about. For terms, each word is tagged, and each span is classified. Either way
an aspect is read out from the mean of its own words, beside an entmax pool over the sentence.
Shapes: B sentences, P queries, T words, N categories, E encoder width, C classes.
"""

import math
from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Alpha, Dropout, Entmax, masked_mean
from absazoo.plugin import (
    Batch,
    Encoder,
    JointModel,
    LearningRate,
    ModelConfig,
    OptimizerName,
    Output,
    Paper,
    Reading,
    Schema,
    Share,
    Targets,
    Uniform,
    Weight,
    register,
)


class OnePassConfig(ModelConfig):
    encoder: str = "FacebookAI/roberta-base"
    optimizer: OptimizerName = "adamw"
    lr: LearningRate = 5e-4
    weight_decay: Weight = 0.01
    encoder_lr: Annotated[LearningRate, Uniform(1e-5, 3e-4, log=True)] = 4e-5
    label_smoothing: Share = 0.1

    alpha: Annotated[Alpha, Uniform(1, 2, step=0.25)] = 1.5
    detection_weight: Annotated[Weight, Uniform(0.2, 4, log=True)] = 3.0
    dropout: Annotated[Share, Uniform(0, 0.3)] = 0.1


@register("one_pass", OnePassConfig, "Finds aspects and their sentiments in one encoder pass")
class OnePass(JointModel):
    paper = Paper("absazoo", ("category", "term"), "ours")
    independent_aspects = True
    views = frozenset({"prompt"})
    needs_context = True
    tells_occurrences_apart = True
    config: OnePassConfig

    def __init__(self, config: OnePassConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e = encoder.width
        self.dropout = Dropout(config.dropout)
        self.query = nn.Linear(e, e)
        self.entmax = Entmax(config.alpha)
        self.classify = nn.Linear(2 * e, len(schema.labels))
        if schema.task == "category":
            self.detect = nn.Linear(2 * e, len(schema.categories))
        else:
            self.tag = nn.Linear(e, 3)

    @property
    def finds_aspects(self) -> bool:
        return True

    def read(self, batch: Batch) -> Reading:
        view = batch.prompt
        words = self.encoder(view).words  # (B, T, E)
        if self.schema.task == "term":
            return Reading({"words": words}, tags=self.tag(self.dropout(words)))
        phrase = 1 + torch.arange(len(self.schema.categories), device=words.device)
        own = (view.segment[:, None] == phrase[:, None]).to(words.dtype)  # (B, N, T)
        names = own @ words / own.sum(-1, keepdim=True)
        features, weights = self._read_out(names, words, view.in_text)
        detection = self.detect(features).diagonal(dim1=1, dim2=2)  # each category's own output
        return Reading({"features": features, "weights": weights}, detection)

    def answer(self, reading: Reading, batch: Batch) -> Output:
        sentence, view = batch.sentence_of, batch.prompt
        if self.schema.task == "category":
            features = reading.states["features"][sentence, batch.category]
            weights = reading.states["weights"][sentence, batch.category]
        else:
            words = reading.states["words"].index_select(0, sentence)
            terms = masked_mean(words, view.span)[:, None]
            features, weights = (
                it[:, 0] for it in self._read_out(terms, words, view.mask[sentence])
            )
        return Output(self.classify(features), {"sentiment": weights})

    def _read_out(self, aspects: Tensor, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """For M aspects of each row: their features (., M, 2E) and attention (., M, T)."""
        scores = self.query(aspects) @ words.mT / math.sqrt(words.shape[-1])
        weights = self.entmax(scores, mask[:, None])
        return self.dropout(torch.cat([aspects, weights @ words], -1)), weights

    def loss(self, output: Output, targets: Targets) -> Tensor:
        if output.tags is not None:
            finding = nn.functional.cross_entropy(output.tags.float().mT, targets.tags)
        else:
            assert output.detection is not None
            finding = nn.functional.binary_cross_entropy_with_logits(
                output.detection.float(), targets.present
            )
        return self.sentiment_loss(output, targets) + self.config.detection_weight * finding
