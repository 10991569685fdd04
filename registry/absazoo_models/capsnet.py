"""CapsNet and CapsNet-BERT: words are routed to one capsule per class, and the longest wins.

Jiang, Chen, Xu, Ao and Yang, "A Challenge Dataset and Effective Models for Aspect-Based Sentiment
Analysis", EMNLP 2019, https://aclanthology.org/D19-1654. Written from the paper and the authors'
code. Where they differ, in the residual around the BiGRU, we follow the paper.

Our choices: the guide capsules start at random, not from a sentiment lexicon, so that any label set
or language will do; the routing's scale always starts at 5. CapsNet's GRU has 150 units a
direction, a quarter of the arithmetic of the paper's 300. Word vectors are projected to that size
where theirs differs, since the residual needs the two equal.
The logits are the capsules' lengths, in [0, 1).
Shapes: P queries, T words, H hidden width, D capsule size, C classes.
"""

from typing import Annotated

import torch
from torch import Tensor, nn

from absazoo.nn import AspectVector, Dropout, MaskedGRU, Placeholder, masked_mean, masked_softmax
from absazoo.plugin import (
    BERT_BASE,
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
    Targets,
    Weight,
    register,
)

_RIGHT_MARGIN, _WRONG_MARGIN, _WRONG_WEIGHT = 0.9, 0.1, 0.6


class CapsuleConfig(ModelConfig):
    weight_decay: Weight = 0.0
    clip_norm: Weight = 5.0
    capsule_size: Annotated[Size, Choice(100, 200, 300)] = 300
    dropout: DropoutRate = 0.1


class CapsNetConfig(CapsuleConfig):
    hidden_size: Annotated[Size, Choice(100, 150, 300)] = 150  # per direction
    layers: Annotated[Size, Choice(1, 2)] = 2
    dropout: DropoutRate = 0.2


class CapsNetBertConfig(CapsuleConfig):
    encoder: str = BERT_BASE


def squash(vectors: Tensor) -> Tensor:
    squared = vectors.float().square().sum(-1, keepdim=True)
    return vectors * ((squared + 1e-12).sqrt() / (1 + squared))


class Capsules(nn.Module):
    def __init__(self, config: CapsuleConfig, width: int, aspect_width: int, classes: int) -> None:
        super().__init__()
        d = config.capsule_size
        self.dropout = Dropout(config.dropout)
        self.primary = nn.Linear(width, d)
        self.aspect = nn.Linear(aspect_width, d)
        self.w_n = nn.Parameter(nn.init.xavier_uniform_(torch.empty(d, d)))
        self.w_r = nn.Parameter(nn.init.xavier_uniform_(torch.empty(d, d)))
        self.guides = nn.Parameter(nn.init.xavier_uniform_(torch.empty(classes, d)))
        self.scale = nn.Parameter(torch.tensor(5.0))

    def forward(self, states: Tensor, mask: Tensor, aspect: Tensor) -> tuple[Tensor, Tensor]:
        """The length of each class's capsule (P, C), and the weight of each word (P, T)."""
        primary = squash(self.dropout(self.primary(states)))  # (P, T, D)
        probe = squash(self.dropout(self.aspect(aspect))) @ self.w_n  # (P, D)
        weights = masked_softmax(torch.einsum("ptd,pd->pt", primary, probe), mask)
        routes = (primary @ (self.w_r @ squash(self.guides).T)).softmax(-1)  # (P, T, C)
        routed = self.scale * (weights[..., None] * routes).mT @ primary  # (P, C, D)
        return squash(self.dropout(routed)).norm(dim=-1), weights


class CapsuleModel(Model):
    paper = Paper("Jiang et al., EMNLP 2019", ("category", "term"), "authors' code")

    def loss(self, output: Output, targets: Targets) -> Tensor:
        lengths = output.logits
        right = nn.functional.one_hot(targets.labels, lengths.shape[1]).bool()
        too_short = (_RIGHT_MARGIN - lengths).relu().square()
        too_long = (lengths - _WRONG_MARGIN).relu().square()
        return torch.where(right, too_short, _WRONG_WEIGHT * too_long).sum(1).mean()


@register("capsnet", CapsNetConfig, "Class capsules over a BiGRU that reads the aspect")
class CapsNet(CapsuleModel):
    tells_occurrences_apart = True

    def __init__(self, config: CapsNetConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e, h = encoder.width, config.hidden_size
        self.project = nn.Identity() if e == h else nn.Linear(e, h, bias=False)
        for weight in self.project.parameters():
            nn.init.orthogonal_(weight)  # keeps the vectors' scale
        self.aspect = AspectVector(schema, h)
        self.placeholder = Placeholder(h) if schema.task == "term" else None
        self.dropout = Dropout(config.dropout)
        self.gru = MaskedGRU(2 * h, h, bidirectional=True, layers=config.layers)
        self.capsules = Capsules(config, 2 * h, h, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view = batch.sentence
        words = self.project(self.encoder(view).words).index_select(0, view.row_of)  # (P, T, H)
        mask, aspect = view.mask[view.row_of], self.aspect(words, view.span, batch.category)
        if self.placeholder is None:
            lengths, weights = self._read(words, mask, aspect)
        else:
            own_row = torch.arange(len(words), device=words.device)
            collapsed = self.placeholder(words, mask, view.span, own_row)
            lengths, weights = self._read(collapsed.tokens, collapsed.mask, aspect)
            weights = collapsed.to_words(weights, own_row)
        return Output(lengths, {"sentiment": weights})

    def _read(self, words: Tensor, mask: Tensor, aspect: Tensor) -> tuple[Tensor, Tensor]:
        aspect = self.dropout(aspect)
        inputs = torch.cat([self.dropout(words), aspect[:, None].expand_as(words)], -1)
        states = self.dropout(self.gru(inputs, mask)[0] + inputs)  # (P, T, 2H)
        lengths, weights = self.capsules(states, mask, aspect)
        return lengths, weights


@register("capsnet_bert", CapsNetBertConfig, "Class capsules over BERT's sentence-aspect pair")
class CapsNetBert(CapsuleModel):
    views = frozenset({"pair"})
    needs_context = True

    def __init__(self, config: CapsNetBertConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        self.capsules = Capsules(config, encoder.width, encoder.width, len(schema.labels))

    def forward(self, batch: Batch) -> Output:
        view = batch.pair  # a row per query
        words = self.encoder(view).words
        lengths, weights = self.capsules(words, view.in_text, masked_mean(words, view.segment == 1))
        return Output(lengths, {"sentiment": weights})
