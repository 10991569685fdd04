"""SPA-RJ Net as its equations are written: the baseline for speed, and the oracle for tests.

It shares no code with the fast model. Batches are padded; keys and values are projected for every
category; every category goes through the convolution and a packed BiLSTM.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import entmax
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from absazoo.data.records import Schema, Sentence
from absazoo.data.words import spell_category, split_words
from absazoo_models.spa_rj import SpaRjConfig


class Texts(NamedTuple):
    tokens: dict[str, Tensor]
    to_words: Tensor  # (B, words, tokens): averages each word's pieces
    mask: Tensor  # (B, words)


class PlainBatch(NamedTuple):
    sentences: Texts
    names: Texts
    labels: Tensor  # (B, N), -100 where the category is absent


def make_batch(sentences: Sequence[Sentence], schema: Schema, tokenizer: Any) -> PlainBatch:
    labels = torch.full((len(sentences), len(schema.categories)), -100)
    for row, sentence in enumerate(sentences):
        for aspect in sentence.aspects:
            column = schema.categories.index(aspect.name)
            labels[row, column] = schema.labels.index(str(aspect.label))
    names = [spell_category(name) for name in schema.categories]
    texts = [sentence.text for sentence in sentences]
    return PlainBatch(_texts(texts, tokenizer), _texts(names, tokenizer), labels)


def _texts(texts: list[str], tokenizer: Any) -> Texts:
    tokens = dict(tokenizer(texts, padding=True, return_offsets_mapping=True, return_tensors="pt"))
    pieces = tokens.pop("offset_mapping")[:, None]
    spans = [torch.tensor(split_words(text)) for text in texts]
    words = nn.utils.rnn.pad_sequence(spans, batch_first=True)[:, :, None]
    overlap = (pieces[..., 0] < words[..., 1]) & (pieces[..., 1] > words[..., 0])
    return Texts(tokens, overlap / overlap.sum(-1, keepdim=True).clamp(min=1), words[..., 0, 1] > 0)


class Attention(nn.Module):
    def __init__(self, aspect_size: int, width: int, outputs: int, alpha: Any) -> None:
        super().__init__()
        self.w_q = nn.Linear(aspect_size, width, bias=False)
        self.w_k = nn.Linear(width, width, bias=False)
        self.w_v = nn.Linear(width, width, bias=False)
        self.w_c = nn.Linear(width, outputs)
        self.alpha = alpha

    def forward(self, aspect: Tensor, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        query, keys, values = self.w_q(aspect), self.w_k(states), self.w_v(states)  # Eqs. 13, 22
        scores = (keys @ query / math.sqrt(len(query))).masked_fill(~mask, -1e4)
        if self.alpha == 1:
            weights = scores.softmax(-1)
        elif self.alpha == 2:
            weights = entmax.sparsemax(scores)  # Eqs. 14, 23
        else:
            weights = entmax.entmax_bisect(scores, self.alpha)
        return weights, (weights[..., None] * values).sum(1)  # Eqs. 15, 24


class Category(nn.Module):
    def __init__(self, config: SpaRjConfig, width: int, classes: int) -> None:
        super().__init__()
        size = config.aspect_size
        self.acd = Attention(size, width, 1, config.acd_alpha or config.alpha)
        self.w_r = nn.Linear(size, width, bias=False)
        self.acsa = Attention(
            size, 2 * config.hidden_size, classes, config.acsa_alpha or config.alpha
        )
        self.w_detected = nn.Linear(1, classes, bias=False)  # only for the ablation of Eq. 19


class PlainSpaRj(nn.Module):
    def __init__(self, config: SpaRjConfig, bert: Any, schema: Schema) -> None:
        super().__init__()
        width = bert.config.hidden_size
        self.config, self.bert = config, bert
        self.dropout = nn.Dropout(config.dropout)
        self.w_a = nn.Linear(width, config.aspect_size)
        self.conv = nn.Conv1d(width, config.channels, config.kernel_size, padding="same")
        self.lstm = nn.LSTM(
            config.channels, config.hidden_size, batch_first=True, bidirectional=True
        )
        self.categories = nn.ModuleList(
            Category(config, width, len(schema.labels)) for _ in schema.categories
        )

    def forward(self, batch: PlainBatch) -> tuple[Tensor, Tensor]:
        """Detection logits (B, N) and sentiment logits (B, N, C)."""
        words, mask = self.dropout(self._words(batch.sentences)), batch.sentences.mask
        names = self._words(batch.names).sum(1) / batch.names.mask.sum(1, keepdim=True)  # Eq. 11
        aspects = self.w_a(names).tanh()  # Eq. 12
        pairs = zip(self.categories, aspects, strict=True)
        logits = [self._category(weights, aspect, words, mask) for weights, aspect in pairs]
        detection, sentiment = zip(*logits, strict=True)
        return torch.cat(detection, 1), torch.stack(sentiment, 1)

    def _words(self, texts: Texts) -> Tensor:
        words: Tensor = texts.to_words @ self.bert(**texts.tokens).last_hidden_state
        return words

    def _category(
        self, own: Any, aspect: Tensor, words: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        focus, context = own.acd(aspect, words, mask)
        detection = own.acd.w_c(context + own.w_r(aspect))  # Eqs. 16, 17
        if self.config.detection == "residual":
            words = focus[..., None] * words + words  # Eq. 19
        channels = self.dropout(self.conv(words.mT).mT.relu())  # Eq. 20
        packed = pack_padded_sequence(channels, mask.sum(1), batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)  # Eq. 21
        _, context = own.acsa(aspect, self.dropout(states), mask)
        sentiment = own.acsa.w_c(context)  # Eq. 25
        if self.config.detection == "logit":
            sentiment = sentiment + own.w_detected(detection)
        return detection, sentiment

    def loss(self, batch: PlainBatch) -> Tensor:
        detection, sentiment = self(batch)
        acsa = nn.functional.cross_entropy(
            sentiment.flatten(0, 1), batch.labels.flatten()
        )  # Eq. 26
        if self.config.detection == "none":
            return acsa
        present = (batch.labels >= 0).float()
        acd = nn.functional.binary_cross_entropy_with_logits(detection, present)  # Eq. 18
        return self.config.gamma * acd + (1 - self.config.gamma) * acsa  # Eq. 27
