"""LCF-BERT: a pair encoding joined with a second one that keeps only the words near the term.

Zeng, Yang, Xu, Zhou and Han, "LCF: A Local Context Focus Mechanism for Aspect-Based Sentiment
Classification", Applied Sciences 9(16):3389, 2019, https://doi.org/10.3390/app9163389. Follows the
authors' code in ABSA-PyTorch, with one encoder for both passes, but masks padding.

Our choices: distances count words, not pieces, from the edge of the term; separators are not
attended to; the first token has no local half; a head for each 64 of the encoder's width.
Every word is near a category, so on categories the local half is the whole sentence.
Shapes: P queries, T words, E encoder width, L heads.
"""

from typing import Annotated, Literal

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, masked_softmax
from absazoo.plugin import (
    Batch,
    Choice,
    Encoder,
    Model,
    Output,
    Paper,
    Schema,
    Size,
    Task,
    Uniform,
    View,
    register,
)
from absazoo_models.bert_spc import BertSpcConfig

Focus = Literal["cdm", "cdw"]  # far words are masked, or weighted down

_HEAD_SIZE = 64


class LcfBertConfig(BertSpcConfig):
    focus: Annotated[Focus, Choice("cdm", "cdw")] = "cdm"
    radius: Annotated[Size, Uniform(1, 10)] = 3

    def idle(self, task: Task) -> set[str]:
        return {"focus", "radius"} if task == "category" else set()


def local_weights(view: View, focus: Focus, radius: int) -> Tensor:
    """(P, T): 1 on the text's words within `radius` of the span, and less beyond."""
    in_text = view.in_text[view.row_of]
    beyond = (view.offset.abs() - radius).clamp(min=0)
    length = in_text.sum(1, keepdim=True).clamp(min=1)
    return ((beyond == 0).float() if focus == "cdm" else 1 - beyond / length) * in_text


@register("lcf_bert", LcfBertConfig, "Sentence-pair encoding with a focus on the term's context")
class LcfBert(Model):
    paper = Paper("Zeng et al., Applied Sciences, 2019", ("term",), "authors' code")
    views = frozenset({"pair", "sentence"})
    tells_occurrences_apart = True
    config: LcfBertConfig

    def __init__(self, config: LcfBertConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e = encoder.width
        self.heads = 1 if e % _HEAD_SIZE else e // _HEAD_SIZE
        self.dropout = Dropout(config.dropout)
        self.join_local = nn.Linear(e, e, bias=False)  # the two halves of one layer
        self.join_global = nn.Linear(e, e)
        self.query, self.value = nn.Linear(e, e), nn.Linear(e, e)
        self.key = nn.Linear(e, e, bias=False)  # a bias would cancel in the softmax
        self.classify = nn.Sequential(nn.Linear(e, e), nn.Tanh(), nn.Linear(e, len(schema.labels)))

    def forward(self, batch: Batch) -> Output:
        view, config = batch.pair, self.config
        pair, sentence = self.encoder.encode_together(view, batch.sentence)
        tokens = torch.cat([pair.summary[:, None], pair.words], 1)  # the first token, then T words
        joined = self.join_global(self.dropout(tokens)).index_select(0, view.row_of)
        local = self.join_local(self.dropout(sentence.words)).index_select(0, batch.sentence.row_of)
        length = local.shape[1]
        local = local * local_weights(view, config.focus, config.radius)[:, :length, None]
        joined = joined + nn.functional.pad(local, (0, 0, 1, view.mask.shape[1] - length))
        mask = nn.functional.pad(view.segment[view.row_of] >= 0, (1, 0), value=True)  # (P, 1 + T)

        # Only the first token's output is read, so it is the only query.
        query = self.query(joined[:, 0]).unflatten(-1, (self.heads, -1))  # (P, L, E / L)
        keys = self.key(joined).unflatten(-1, (self.heads, -1))
        values = self.value(joined).unflatten(-1, (self.heads, -1))
        scores = torch.einsum("pld,ptld->plt", query, keys) / query.shape[-1] ** 0.5
        weights = masked_softmax(scores, mask[:, None])
        attended = torch.einsum("plt,ptld->pld", self.dropout(weights), values).flatten(1)
        return Output(self.classify(attended.tanh()), {"sentiment": weights.mean(1)[:, 1:]})
