"""LSTM: the baseline that reads the sentence and ignores the aspect.

As in Wang, Huang, Zhu and Zhao, "Attention-based LSTM for Aspect-level Sentiment Classification",
EMNLP 2016, https://aclanthology.org/D16-1058. Written from the paper.

Our choices: dropout on the word vectors; Adam in place of AdaGrad.
"""

from typing import Annotated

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


class LstmConfig(ModelConfig):
    hidden_size: Annotated[Size, Choice(100, 200, 300)] = 300
    dropout: DropoutRate = 0.3


@register("lstm", LstmConfig, "The last state of an LSTM; ignores the aspect")
class Lstm(Model):
    paper = Paper("Wang et al., EMNLP 2016", ("category", "term"), "paper")
    aspect_blind = True

    def __init__(self, config: LstmConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.dropout = Dropout(config.dropout)
        self.lstm = MaskedLSTM(encoder.width, config.hidden_size)
        self.classify = nn.Linear(config.hidden_size, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view = batch.sentence
        _, last = self.lstm(self.dropout(self.encoder(view).words), view.mask)
        return Output(self.classify(last)[view.row_of])
