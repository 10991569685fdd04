"""SSA-GRU-AE: attention over a GRU, with gates that an L1 term closes on all but a few words.

Dhanith et al., "A Sparse Self-Attention Enhanced Model for Aspect-Level Sentiment Classification",
Neural Processing Letters 56(2), 2024, https://doi.org/10.1007/s11063-024-11513-3. Eqs. 6-14,
rebuilt from the paper's prose; docs/ssa-gru-ae.md gives the reasons for our choices.

Our choices: the sizes; the GRU reads the aspect with each word; the form of the gate, which also
weighs r and never opens on punctuation; the two heads' logits are summed; the L1 term starts late.
The aspect's half of M (Eq. 6) adds the same to every score and cancels, so it is left out.
Shapes: P queries, T words, E encoder width, H GRU width.
"""

import unicodedata
from typing import Annotated

import torch
from pydantic import NonNegativeInt
from torch import Tensor, nn

from absazoo.nn import Dropout, MaskedGRU, masked_mean, masked_softmax
from absazoo.plugin import (
    BERT_BASE,
    Batch,
    Choice,
    DropoutRate,
    Encoder,
    LearningRate,
    Model,
    ModelConfig,
    OptimizerName,
    Output,
    Paper,
    Schema,
    Size,
    Task,
    Uniform,
    Weight,
    register,
)


class SsaGruAeConfig(ModelConfig):
    encoder: str = BERT_BASE
    optimizer: OptimizerName = "adagrad"
    lr: LearningRate = 0.01
    batch_size: Size = 16

    gated: bool = True
    l1: Annotated[Weight, Uniform(1e-4, 1e-1, log=True)] = 0.008
    l1_delay: NonNegativeInt = 100  # steps; from the start, L1 locks the gates on the first word
    hidden_size: Annotated[Size, Choice(64, 128, 256)] = 128
    dropout: DropoutRate = 0.1

    def idle(self, task: Task) -> set[str]:
        return set() if self.gated else {"l1"}


def gate(scores: Tensor, allowed: Tensor) -> Tensor:
    """(P, T): 1 on the best word, falling to exactly 0 for those that score 1 or more below it.

    Unlike softmax weights, these have no fixed sum, so an L1 term acts on them.
    """
    scores = scores.float().masked_fill(~allowed, torch.finfo(torch.float32).min)
    return (scores - scores.amax(1, keepdim=True) + 1).relu() * allowed


def _not_punctuation(batch: Batch) -> Tensor:
    """(P, T), over the text. Punctuation would win the gates: BERT sums a clause up in it."""
    width = batch.pair.mask.shape[1]
    rows = [
        [not unicodedata.category(sentence.text[start]).startswith("P") for start, _ in words]
        + [False] * (width - len(words))
        for sentence, words in zip(batch.sentences, batch.words, strict=True)
    ]
    return torch.tensor(rows, device=batch.sentence_of.device)[batch.sentence_of]


@register("ssa_gru_ae", SsaGruAeConfig, "SSA-GRU-AE")
@register("gru_ae", SsaGruAeConfig, "SSA-GRU-AE without its gates", gated=False)
class SsaGruAe(Model):
    paper = Paper("Dhanith et al., Neural Processing Letters, 2024", ("term",), "reconstruction")
    views = frozenset({"pair"})
    config: SsaGruAeConfig
    steps: Tensor

    def __init__(self, config: SsaGruAeConfig, encoder: Encoder, schema: Schema) -> None:
        super().__init__(config, encoder, schema)
        e, h = encoder.width, config.hidden_size
        self.dropout = Dropout(config.dropout)
        self.gru = MaskedGRU(2 * e, h)
        self.w_h = nn.Linear(h, h, bias=False)
        self.w = nn.Linear(h, 1, bias=False)
        self.w_p = nn.Linear(h, h, bias=False)
        self.w_x = nn.Linear(h, h, bias=False)
        self.w_s = nn.Linear(h, len(schema.labels))
        if config.gated:
            self.w_g = nn.Linear(e, len(schema.labels), bias=False)
            self.register_buffer("steps", torch.tensor(0))

    def forward(self, batch: Batch) -> Output:
        view, config = batch.pair, self.config
        words = self.dropout(self.encoder(view).words).index_select(0, view.row_of)  # (P, T, E)
        mask = view.in_text[view.row_of]
        aspect = masked_mean(words, view.span)[:, None].expand_as(words)
        states, last = self.gru(torch.cat([words, aspect], -1), mask)  # Eqs. 1-5, (P, T, H)
        scores = self.w(self.w_h(states).tanh())[..., 0]  # Eq. 6
        alpha = masked_softmax(scores, mask)  # Eq. 7
        if not config.gated:
            return Output(self._attended_logits(alpha, states, last), {"sentiment": alpha})

        gates = gate(scores, _not_punctuation(batch))  # Eq. 11
        kept = masked_mean(gates[..., None] * words, mask)  # Eq. 12: over N, not the gates' sum
        logits = self._attended_logits(alpha * gates, states, last) + self.w_g(kept)  # Eq. 13
        if self.training:
            self.steps += 1
        penalty = (self.steps >= config.l1_delay) * config.l1 * gates.sum(1).mean()
        return Output(logits, {"sentiment": gates}, penalty=penalty)

    def _attended_logits(self, weights: Tensor, states: Tensor, last: Tensor) -> Tensor:
        r = torch.einsum("pt,pth->ph", weights, states)  # Eq. 8
        logits: Tensor = self.w_s((self.w_p(r) + self.w_x(last)).tanh())  # Eqs. 9, 10
        return logits
