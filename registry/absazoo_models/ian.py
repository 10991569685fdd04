"""IAN: the sentence and the aspect each attend to their own words, guided by the other's mean.

Ma, Li, Zhang and Wang, "Interactive Attention Networks for Aspect-Level Sentiment Classification",
IJCAI 2017, https://arxiv.org/abs/1709.00893. The equations were compared with ABSA-PyTorch, not
with the paper. The model is usually stated with a tanh on both attention scores and on the logits,
which `bounded` restores. Like that code we leave them out: with them, no word can outweigh another
by more than e^2.

Our choices: Adam in place of SGD; dropout on the word vectors; a placeholder stands for the term in
the sentence, as in the MAMS authors' CapsNet. Without it, as in ABSA-PyTorch, the model must find
the term by likeness. To help that, the LSTMs start equal and the bilinear forms as the identity.
Shapes: P queries, T words, H hidden width.
"""

import copy
from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, MaskedLSTM, Placeholder, masked_mean, masked_softmax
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


class IanConfig(ModelConfig):
    hidden_size: Annotated[Size, Choice(100, 200, 300)] = 300
    dropout: DropoutRate = 0.3
    bounded: Annotated[bool, Choice(True, False)] = False
    placeholder: bool = True  # stands for the term in the sentence


class GuidedAttention(nn.Module):
    def __init__(self, width: int, bounded: bool) -> None:
        super().__init__()
        self.w = nn.Parameter(torch.eye(width))
        self.b = nn.Parameter(torch.zeros(())) if bounded else None  # without tanh, it would cancel

    def forward(self, states: Tensor, mask: Tensor, guide: Tensor) -> tuple[Tensor, Tensor]:
        """From states (P, T, H) and a guide (P, H), the pooled states and their weights."""
        scores = torch.einsum("pth,ph->pt", states, guide @ self.w.T)
        weights = masked_softmax(scores if self.b is None else (scores + self.b).tanh(), mask)
        return torch.einsum("pt,pth->ph", weights, states), weights


@register("ian", IanConfig, "Sentence and aspect LSTMs that guide each other's attention")
class Ian(Model):
    paper = Paper("Ma et al., IJCAI 2017", ("term",), "third-party code")
    views = frozenset({"sentence", "aspect"})
    tells_occurrences_apart = True
    config: IanConfig

    def __init__(self, config: IanConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.dropout = Dropout(config.dropout)
        replaces_term = config.placeholder and schema.task == "term"
        self.placeholder = Placeholder(encoder.width) if replaces_term else None
        self.sentence_lstm = MaskedLSTM(encoder.width, config.hidden_size)
        self.aspect_lstm = copy.deepcopy(self.sentence_lstm)
        self.sentence_attention = GuidedAttention(config.hidden_size, config.bounded)
        self.aspect_attention = GuidedAttention(config.hidden_size, config.bounded)
        self.classify = nn.Linear(2 * config.hidden_size, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        sentences, aspects = self.encoder.encode_together(batch.sentence, batch.aspect)
        view, collapsed = batch.sentence, None
        words, mask, row_of = sentences.words, view.mask, view.row_of
        if self.placeholder:  # each term then has a sentence of its own
            words, mask = words.index_select(0, row_of), mask[row_of]
            row_of = torch.arange(len(row_of), device=row_of.device)
            collapsed = self.placeholder(words, mask, view.span, row_of)
            words, mask = collapsed.tokens, collapsed.mask
        h, h_mask = self._states(self.sentence_lstm, words, mask, row_of)
        g, g_mask = self._states(
            self.aspect_lstm, aspects.words, batch.aspect.mask, batch.aspect.row_of
        )
        sentence, weights = self.sentence_attention(h, h_mask, masked_mean(g, g_mask))
        aspect, _ = self.aspect_attention(g, g_mask, masked_mean(h, h_mask))
        logits = self.classify(torch.cat([aspect, sentence], -1))
        weights = collapsed.to_words(weights, row_of) if collapsed else weights
        return Output(logits.tanh() if self.config.bounded else logits, {"sentiment": weights})

    def _states(
        self, lstm: MaskedLSTM, words: Tensor, mask: Tensor, row_of: Tensor
    ) -> tuple[Tensor, Tensor]:
        states, _ = lstm(self.dropout(words), mask)
        return states.index_select(0, row_of), mask[row_of]
