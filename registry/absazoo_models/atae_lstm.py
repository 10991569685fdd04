"""ATAE-LSTM: attention over an LSTM that reads each word with the aspect appended.

Wang, Huang, Zhu and Zhao, "Attention-based LSTM for Aspect-level Sentiment Classification",
EMNLP 2016, https://aclanthology.org/D16-1058. Written from the paper.

Our choices: dropout on the word vectors; Adam in place of AdaGrad; a term's vector is the mean of
its words. As published, the aspect's half of the attention score is equal at every word and cancels
in the softmax, so `w_v` gets no gradient. It is kept to match the paper.
Shapes: B sentences, P queries, T words, E encoder width, H hidden width, C classes.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import AspectVector, Dropout, masked_softmax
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


class AtaeLstmConfig(ModelConfig):
    hidden_size: Annotated[Size, Choice(100, 200, 300)] = 300
    dropout: DropoutRate = 0.3


class AspectLstm(nn.Module):
    """An LSTM over [word; aspect]. A word is projected once per sentence, an aspect once in all."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.from_word = nn.Linear(width, 4 * hidden, bias=False)
        self.from_aspect = nn.Linear(width, 4 * hidden)
        self.from_state = nn.Linear(hidden, 4 * hidden, bias=False)

    def forward(self, words: Tensor, sentence_of: Tensor, aspect: Tensor) -> Tensor:
        """Words (B, T, E) and aspects (P, E) to states (P, T, H), which run on over padding."""
        bias, hidden = self.from_aspect(aspect), self.from_state.in_features
        state = cell = aspect.new_zeros(len(aspect), hidden)
        states = []
        for word in self.from_word(words).unbind(1):
            gates = word.index_select(0, sentence_of) + bias + self.from_state(state)
            write, keep, candidate, show = gates.chunk(4, -1)
            cell = keep.sigmoid() * cell + write.sigmoid() * candidate.tanh()
            state = show.sigmoid() * cell.tanh()
            states.append(state)
        return torch.stack(states, 1)


@register("atae_lstm", AtaeLstmConfig, "Attention over an LSTM that also reads the aspect")
class AtaeLstm(Model):
    paper = Paper("Wang et al., EMNLP 2016", ("category", "term"), "paper")
    inert_parameters = ("w_v.", "w_of_aspect.")

    def __init__(self, config: AtaeLstmConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e, h = encoder.width, config.hidden_size
        self.aspect = AspectVector(schema, e)
        self.dropout = Dropout(config.dropout)
        self.lstm = AspectLstm(e, h)
        self.w_h = nn.Linear(h, h, bias=False)
        self.w_v = nn.Linear(e, e, bias=False)
        self.w_of_state = nn.Linear(h, 1, bias=False)  # the two halves of the paper's w
        self.w_of_aspect = nn.Linear(e, 1, bias=False)
        self.w_p = nn.Linear(h, h, bias=False)
        self.w_x = nn.Linear(h, h, bias=False)
        self.classify = nn.Linear(h, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view = batch.sentence
        words, mask = self.encoder(view).words, view.mask[view.row_of]  # (B, T, E), (P, T)
        aspect = self.aspect(words.index_select(0, view.row_of), view.span, batch.category)
        states = self.lstm(self.dropout(words), view.row_of, aspect)  # (P, T, H)
        last = states[torch.arange(len(mask), device=mask.device), mask.sum(1) - 1]  # (P, H)

        scores = self.w_of_state(self.w_h(states).tanh())[..., 0]  # (P, T)
        weights = masked_softmax(scores.float() + self.w_of_aspect(self.w_v(aspect).tanh()), mask)
        pooled = torch.einsum("pt,pth->ph", weights, states)
        summary = (self.w_p(pooled) + self.w_x(last)).tanh()
        return Output(self.classify(summary), {"sentiment": weights})
