"""DSMN: a memory that widens along the parse at each hop, and aspects that inform each other.

Lin, Yang and Lai, "Deep Selective Memory Network With Selective Attention and Inter-Aspect Modeling
for Aspect Level Sentiment Classification", IEEE/ACM TASLP 2021. Written from the first author's
code (lpq29743/DSMN-SAIM), in its default variant; not checked against the paper.

Our choices: distances come from the parse of the original sentence, before its terms become
placeholders; torch's own initial weights; biases that cancel in a softmax are left out. A category
is at distance 1 from every word and 2 from the other categories. Labels other than negative,
neutral and positive count as equally far apart in the auxiliary loss.
An answer depends on which other aspects of the sentence are asked about, never on their labels.
Shapes: B sentences, P queries, T tokens, H BiLSTM width.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import Dropout, MaskedLSTM, Placeholder, masked_softmax
from absazoo.plugin import (
    Batch,
    Choice,
    DropoutRate,
    Encoder,
    LearningRate,
    Model,
    ModelConfig,
    Output,
    Paper,
    Schema,
    Size,
    Targets,
    Uniform,
    View,
    Weight,
    register,
)

_FARTHEST = 10
_POLARITY = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}


class DsmnConfig(ModelConfig):
    lr: LearningRate = 2e-3
    batch_size: Size = 25
    hidden_size: Annotated[Size, Choice(50, 100, 150)] = 50  # per direction
    hops: Annotated[Size, Uniform(1, 6)] = 4
    auxiliary_weight: Annotated[Weight, Uniform(0.1, 10, log=True)] = 10.0
    dropout: DropoutRate = 0.5


def tree_distance(view: View) -> Tensor:
    """(P, T): arcs from each query's span to each word, and at most _FARTHEST."""
    linked = (view.arcs | view.arcs.mT)[view.row_of].float()
    reached, distance = view.span, torch.zeros_like(view.span, dtype=torch.int64)
    for _ in range(_FARTHEST):
        distance += ~reached
        reached = reached | ((reached[:, None].float() @ linked)[:, 0] > 0)
    return distance


def label_variance(values: Tensor, nearness: Tensor, count: Tensor) -> Tensor:
    """How mixed the labels (P, any) around each query are, under the weights (P, P)."""
    mean = nearness @ values / count[:, None]
    return (nearness * (values - mean[:, None]).square().sum(-1)).sum(1) / count


class SelfPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Sequential(
            nn.Linear(width, width // 2), nn.Tanh(), nn.Linear(width // 2, 1, bias=False)
        )

    def forward(self, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        return torch.einsum("pt,pth->ph", masked_softmax(self.score(keys)[..., 0], mask), values)


@register("dsmn", DsmnConfig, "A memory that widens along the parse, shared between aspects")
class Dsmn(Model):
    paper = Paper("Lin et al., IEEE/ACM TASLP 2021", ("term",), "authors' code")
    views = frozenset({"sentence", "aspect"})
    needs_parse = True
    tells_occurrences_apart = True
    config: DsmnConfig
    label_values: Tensor

    def __init__(self, config: DsmnConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e, h = encoder.width, 2 * config.hidden_size
        self.placeholder = Placeholder(e) if schema.task == "term" else None
        self.dropout = Dropout(config.dropout)
        self.sentence_lstm = MaskedLSTM(e, config.hidden_size, bidirectional=True)
        self.aspect_lstm = MaskedLSTM(e, config.hidden_size, bidirectional=True)
        self.pool_aspect, self.pool_context = SelfPooling(h), SelfPooling(h)
        self.key = nn.Linear(h, h, bias=False)
        self.hop_gate = nn.Linear(h, h)
        self.context = nn.Linear(h, h)
        self.fuse = nn.Linear(2 * h, h)
        self.fusion_gate = nn.Linear(2 * h, h)
        self.classify = nn.Linear(h, len(schema.labels))
        self.predict_variance = nn.Linear(h, 2)
        values = torch.eye(len(schema.labels))
        if set(schema.labels) <= _POLARITY.keys():
            values = torch.tensor([[_POLARITY[label]] for label in schema.labels])
        self.register_buffer("label_values", values, persistent=False)

    def forward(self, batch: Batch) -> Output:
        view, row = batch.sentence, batch.sentence_of
        sentences, aspects = self.encoder.encode_together(view, batch.aspect)
        tokens, mask, collapsed = sentences.words, view.mask, None
        is_self = torch.eye(len(row), dtype=torch.bool, device=row.device)
        if self.placeholder is None:
            distance, apart = mask[row].long(), 2 * ~is_self  # (P, T), (P, P)
        else:
            collapsed = self.placeholder(tokens, mask, view.span, row)
            tokens, mask, token_of = collapsed.tokens, collapsed.mask, collapsed.token_of[row]
            distance = torch.full_like(token_of, _FARTHEST)
            distance.scatter_reduce_(1, token_of, tree_distance(view), "amin")
            apart = distance[:, token_of.gather(1, view.span.byte().argmax(1, keepdim=True))[:, 0]]

        states = self.sentence_lstm(self.dropout(tokens), mask)[0].index_select(0, row)  # (P, T, H)
        term, _ = self.aspect_lstm(self.dropout(aspects.words), batch.aspect.mask)
        aspect = self.pool_aspect(term, term, batch.aspect.mask)[batch.aspect.row_of]
        own, weights = self._hops(states, mask[row], distance, aspect)  # (P, H), (P, T)

        together = row[:, None] == row
        count, nearness = together.sum(1), (1 - apart / _FARTHEST) * together  # (P,), (P, P)
        faded = states * (1 - distance / _FARTHEST)[..., None]
        context = self.context(self.pool_context(faded, states, mask[row])) * (count > 1)[:, None]
        others = (nearness * ~is_self) @ own
        fused = self.fuse(torch.cat([others, context], -1)) * (count > 1)[:, None]
        gate = self.fusion_gate(torch.cat([own, context], -1)).sigmoid()
        return Output(
            self.classify(gate * own + (1 - gate) * fused),
            {"sentiment": collapsed.to_words(weights, row) if collapsed else weights},
            {"variance": self.predict_variance(fused), "nearness": nearness, "count": count},
        )

    def _hops(
        self, states: Tensor, mask: Tensor, distance: Tensor, aspect: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What the hops gather (P, H), and the weights of the last and widest."""
        scores = torch.einsum("pth,ph->pt", states, aspect @ self.key.weight)
        gathered = torch.zeros_like(aspect)
        for hop in range(1, self.config.hops + 1):
            weights = masked_softmax(scores, mask & (distance <= hop))
            gate = self.hop_gate(gathered).sigmoid()
            gathered = gate * torch.einsum("pt,pth->ph", weights, states) + (1 - gate) * gathered
        return gathered, weights

    def loss(self, output: Output, targets: Targets) -> Tensor:
        nearness, count = output.extras["nearness"], output.extras["count"]
        variance = label_variance(self.label_values[targets.labels], nearness, count)
        auxiliary = nn.functional.cross_entropy(
            output.extras["variance"].float(),
            torch.stack([variance, 1 - variance], 1),
            reduction="none",
        )
        weighted = self.config.auxiliary_weight * (auxiliary * (count > 1)).mean()
        return self.sentiment_loss(output, targets) + weighted
