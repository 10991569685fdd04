"""CMA-MemNet, reconstructed: MemNet over a memory made by convolutional self-attention.

Zhang, Xu and Zhao, "Convolutional Multi-Head Self-Attention on Memory for Aspect Sentiment
Classification", IEEE/CAA Journal of Automatica Sinica 7(4), 2020. Written from the abstract alone:
a memory network, convolution for n-grams, multi-head self-attention, and nothing recurrent.

Every equation and size is ours, so this model can neither confirm nor refute the paper.
Shapes: R rows, T words, E encoder width, A heads, D head size.
"""

import math
from typing import Annotated

from torch import Tensor, nn

from absazoo.nn import Dropout, masked_mean, masked_softmax
from absazoo.plugin import (
    Batch,
    Choice,
    DropoutRate,
    Encoder,
    Model,
    Output,
    Paper,
    Schema,
    Size,
    register,
)
from absazoo_models.memnet import Hops, MemNetConfig


class CmaMemNetConfig(MemNetConfig):
    heads: Annotated[Size, Choice(2, 4, 6)] = 6
    head_size: Size = 50
    dropout: DropoutRate = 0.3


class ConvolutionalAttention(nn.Module):
    """Self-attention whose queries, keys and values each see three words, with a residual."""

    def __init__(self, width: int, heads: int, head_size: int) -> None:
        super().__init__()
        self.parts = (3, heads, head_size)
        self.conv = nn.Conv1d(width, math.prod(self.parts), 3, padding=1)
        self.merge = nn.Linear(heads * head_size, width)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """The words (R, T, E) must be zero on padding."""
        query, key, value = self.conv(words.mT).unflatten(1, self.parts).unbind(1)  # (R, A, D, T)
        weights = masked_softmax(query.mT @ key / math.sqrt(self.parts[-1]), mask[:, None, None])
        mixed: Tensor = self.merge((value @ weights.mT).flatten(1, 2).mT)
        return words + mixed


@register("cma_memnet", CmaMemNetConfig, "MemNet over convolutional self-attention")
class CmaMemNet(Model):
    paper = Paper("Zhang et al., IEEE/CAA JAS 2020", ("term",), "reconstruction")
    views = frozenset({"sentence", "aspect"})

    def __init__(self, config: CmaMemNetConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.dropout = Dropout(config.dropout)
        self.attend = ConvolutionalAttention(encoder.width, config.heads, config.head_size)
        self.hops = Hops(encoder.width, config.hops)
        self.classify = nn.Linear(encoder.width, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        sentence, aspect = batch.sentence, batch.aspect
        sentences, aspects = self.encoder.encode_together(sentence, aspect)
        memory = self.attend(self.dropout(sentences.words), sentence.mask)
        query = masked_mean(self.attend(self.dropout(aspects.words), aspect.mask), aspect.mask)
        summary, weights = self.hops(
            memory.index_select(0, sentence.row_of),
            sentence.mask[sentence.row_of],
            query[aspect.row_of],
        )
        return Output(self.classify(summary), {"sentiment": weights})
