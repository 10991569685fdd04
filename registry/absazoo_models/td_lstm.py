"""TD-LSTM: one LSTM reads up to the term's end, and another reads backwards to its start.

Tang, Qin, Feng and Liu, "Effective LSTMs for Target-Dependent Sentiment Classification",
COLING 2016, https://aclanthology.org/C16-1311. The equations are those of ABSA-PyTorch; they were
not checked against the paper.

Our choices: dropout on the word vectors; Adam in place of SGD.
Neither LSTM's state depends on the words that it has yet to read. So the two are the directions of
one BiLSTM, run once per sentence, and each term picks its two states.
Shapes: R rows, P queries, T words, H hidden width.
"""

from typing import Annotated

import torch
from torch import nn

from absazoo.nn import Dropout, MaskedLSTM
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


class TdLstmConfig(ModelConfig):
    hidden_size: Annotated[Size, Choice(100, 200, 300)] = 300  # per direction
    dropout: DropoutRate = 0.3


@register("td_lstm", TdLstmConfig, "Two LSTMs that meet at the term")
class TdLstm(Model):
    paper = Paper("Tang et al., COLING 2016", ("term",), "third-party code")
    views = frozenset({"located"})
    tells_occurrences_apart = True

    def __init__(self, config: TdLstmConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.dropout = Dropout(config.dropout)
        self.lstm = MaskedLSTM(encoder.width, config.hidden_size, bidirectional=True)
        self.classify = nn.Linear(self.lstm.width, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view = batch.located
        states, _ = self.lstm(self.dropout(self.encoder(view).words), view.mask)
        from_left, from_right = states.chunk(2, -1)  # (R, T, H) each
        first = view.span.byte().argmax(1)  # (P,)
        last = first + view.span.sum(1) - 1
        ends = [from_left[view.row_of, last], from_right[view.row_of, first]]
        return Output(self.classify(torch.cat(ends, -1)))
