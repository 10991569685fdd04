"""AOA: each aspect word attends to the sentence, and the sentence weighs those attentions.

Huang, Ou and Carley, "Aspect Level Sentiment Classification with Attention-over-Attention Neural
Networks", SBP-BRiMS 2018, https://arxiv.org/abs/1804.06536. The equations are those of
ABSA-PyTorch, with padding masked; they were not checked against the paper.

Our choices: dropout on the word vectors. The model is not told where the term is, so it must find
it by likeness. The two BiLSTMs therefore start from equal weights.
Shapes: P queries, T sentence words, M aspect words, H BiLSTM width.
"""

import copy
from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, MaskedLSTM, masked_mean, masked_softmax
from absazoo.plugin import (
    Batch,
    Choice,
    DropoutRate,
    Encoder,
    Model,
    ModelConfig,
    Output,
    Paper,
    Schema,
    Size,
    register,
)


class AoaConfig(ModelConfig):
    hidden_size: Annotated[Size, Choice(75, 150, 300)] = 150  # per direction
    dropout: DropoutRate = 0.2


def attention_over_attention(match: Tensor, in_sentence: Tensor, in_aspect: Tensor) -> Tensor:
    """How well each pair of words matches (P, T, M), to weights on the sentence's words (P, T)."""
    over_sentence = masked_softmax(match, in_sentence[:, :, None], dim=1)
    over_aspect = masked_softmax(match, in_aspect[:, None, :], dim=2)
    return (over_sentence * masked_mean(over_aspect, in_sentence)[:, None]).sum(-1)


@register("aoa", AoaConfig, "Attention over attention between sentence and aspect BiLSTMs")
class Aoa(Model):
    paper = Paper("Huang et al., SBP-BRiMS 2018", ("term",), "third-party code")
    views = frozenset({"sentence", "aspect"})

    def __init__(self, config: AoaConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.dropout = Dropout(config.dropout)
        self.sentence_lstm = MaskedLSTM(encoder.width, config.hidden_size, bidirectional=True)
        self.aspect_lstm = copy.deepcopy(self.sentence_lstm)
        self.classify = nn.Linear(self.sentence_lstm.width, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        sentence, aspect = batch.sentence, batch.aspect
        sentences, aspects = self.encoder.encode_together(sentence, aspect)
        h, _ = self.sentence_lstm(self.dropout(sentences.words), sentence.mask)
        g, _ = self.aspect_lstm(self.dropout(aspects.words), aspect.mask)
        h, g = h.index_select(0, sentence.row_of), g.index_select(0, aspect.row_of)
        masks = sentence.mask[sentence.row_of], aspect.mask[aspect.row_of]
        weights = attention_over_attention(h @ g.mT, *masks)  # (P, T)
        pooled = torch.einsum("pt,pth->ph", weights, h)
        return Output(self.classify(pooled), {"sentiment": weights})
