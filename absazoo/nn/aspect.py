"""One vector per query, for models that take the aspect as a vector."""

import torch
from torch import Tensor, nn

from absazoo.data.records import Schema
from absazoo.nn.pooling import masked_mean


class AspectVector(nn.Module):
    """Learned for a category; for a term, the mean of its words."""

    def __init__(self, schema: Schema, width: int) -> None:
        super().__init__()
        self.learned = None
        if schema.task == "category":
            self.learned = nn.Parameter(0.4 * torch.randn(len(schema.categories), width))

    def forward(self, words: Tensor, span: Tensor, category: Tensor) -> Tensor:
        """(P, E), from each query's words (P, T, E), its span (P, T) and its category (P,)."""
        return masked_mean(words, span) if self.learned is None else self.learned[category]
