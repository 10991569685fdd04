"""BERT-SPC: the sentence and the aspect as a pair, classified from the first token.

Song, Wang, Jiang, Liu and Rao, "Attentional Encoder Network for Targeted Sentiment Classification",
2019, https://arxiv.org/abs/1902.09314. On categories it is the BERT-pair-NLI-M of Sun, Huang and
Qiu, NAACL 2019. Follows the first author's code, but masks padding and never cuts the aspect off.

Our choices: AdamW for the published weight decay; a new pooler if the encoder has none.
It cannot tell two occurrences of one term apart, and has no attention over words to show.
"""

from typing import Annotated

from torch import nn

from absazoo.nn import Dropout
from absazoo.plugin import (
    BERT_BASE,
    Batch,
    Encoder,
    LearningRate,
    Model,
    ModelConfig,
    OptimizerName,
    Output,
    Paper,
    Schema,
    Share,
    Size,
    Uniform,
    Weight,
    register,
)


class BertSpcConfig(ModelConfig):
    encoder: str = BERT_BASE
    optimizer: OptimizerName = "adamw"
    lr: LearningRate = 2e-5
    weight_decay: Weight = 0.01
    batch_size: Size = 8  # about the published 16 aspects

    dropout: Annotated[Share, Uniform(0.0, 0.5)] = 0.1


@register("bert_spc", BertSpcConfig, "Sentence-pair classification")
class BertSpc(Model):
    paper = Paper("Song et al., 2019", ("term", "category"), "authors' code")
    views = frozenset({"pair"})
    needs_context = True

    def __init__(self, config: BertSpcConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.pooler = encoder.pooler()
        self.dropout = Dropout(config.dropout)
        self.classify = nn.Linear(encoder.width, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        first_token = self.encoder(batch.pair).summary.index_select(0, batch.pair.row_of)
        return Output(self.classify(self.dropout(self.pooler(first_token).tanh())))
