"""Majority: always the commonest training label. The floor under every other score.

The logits are the labels' log frequencies, so a tie goes to the first label.
"""

import torch
from torch import Tensor

from absazoo.plugin import (
    Batch,
    Encoder,
    FittedModel,
    ModelConfig,
    Output,
    Paper,
    Schema,
    register,
)


@register("majority", ModelConfig, "The commonest training label")
class Majority(FittedModel):
    paper = Paper("The usual baseline", ("category", "term"), "ours")
    reads_text = False
    aspect_blind = True
    counts: Tensor

    def __init__(self, config: ModelConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.register_buffer("counts", torch.zeros(len(schema.labels)))

    def fit(self, train: Batch, train_labels: Tensor, val: Batch, val_labels: Tensor) -> None:
        self.counts.copy_(train_labels.bincount(minlength=len(self.counts)))

    def forward(self, batch: Batch) -> Output:
        logits = self.counts.clamp(min=0.5).log()  # finite, also for a label never seen
        return Output(logits.repeat(len(batch.sentence_of), 1))
