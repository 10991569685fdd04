"""Encoders without context: a word's vector is looked up in a table."""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from absazoo.encoders.base import Encoded, Encoder, pool_words
from absazoo.encoders.pretrained import load_pretrained
from absazoo.encoders.tokenising import PieceTokenizer
from absazoo.encoders.view import Passage, Pieces, View
from absazoo.nn import masked_mean
from absazoo.storage import write_json

_GLOVE_DEVIATION = 0.4  # the scale that the published recipes were tuned for


class _TableEncoder(Encoder):
    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.table = nn.Parameter(table)
        self.width = table.shape[1]
        self._sparse = False

    def sparse_table(self) -> Tensor:
        self._sparse = True
        return self.table

    def encode_together(self, *views: View) -> list[Encoded]:
        encoded = []
        for view in views:
            ids = np.concatenate([row.ids[row.word_pieces] for row in view.pieces])
            words = pool_words(self.table, ids, view, self._sparse)
            encoded.append(Encoded(words, masked_mean(words, view.mask)))
        return encoded

    def save(self, folder: Path) -> None:
        write_json(folder / "shape.json", self.table.shape)

    @staticmethod
    def _empty_table(folder: Path) -> Tensor:
        return torch.empty(json.loads((folder / "shape.json").read_bytes()))


class StaticEncoder(_TableEncoder):
    """A transformer's input table. A word is the mean of its pieces, so none is unknown."""

    kind = "static"

    def __init__(self, table: Tensor, tokenizer: PieceTokenizer) -> None:
        super().__init__(table)
        self.tokenizer = tokenizer

    @classmethod
    def from_pretrained(cls, name: str) -> Self:
        model, tokenizer = load_pretrained(name)
        table = model.get_input_embeddings().weight.detach()
        centred = table - table.mean(0)
        return cls(centred * (_GLOVE_DEVIATION / centred.std()), PieceTokenizer(tokenizer, None))

    def tokenise(self, passages: Sequence[Passage]) -> list[Pieces]:
        return self.tokenizer(passages)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.tokenizer.save(folder)

    @classmethod
    def restore(cls, folder: Path) -> Self:
        return cls(cls._empty_table(folder), PieceTokenizer.restore(folder, None))


class VocabularyEncoder(_TableEncoder):
    """Vectors of whole words, as in GloVe. A word that the table lacks is zero."""

    kind = "vocabulary"

    def __init__(self, table: Tensor, vocabulary: Sequence[str]) -> None:
        super().__init__(table)
        self.row_of = {word: row for row, word in enumerate(vocabulary)}

    def tokenise(self, passages: Sequence[Passage]) -> list[Pieces]:
        return [self._pieces(passage) for passage in passages]

    def _pieces(self, passage: Passage) -> Pieces:
        words = [passage.text[start:end] for start, end in passage.words]
        if passage.second:
            words += ["", *(passage.second[start:end] for start, end in passage.second_words)]
        found = [self._rows(word) for word in words]
        ids = np.array([row for rows in found for row in rows], np.int64)
        counts = np.array([len(rows) for rows in found], np.int64)
        return Pieces(ids, np.zeros_like(ids), (len(ids),), np.arange(len(ids)), counts)

    def _rows(self, word: str) -> list[int]:
        for parts in spellings(word):
            if all(part in self.row_of for part in parts):
                return [self.row_of[part] for part in parts]
        return []

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_json(folder / "vocabulary.json", list(self.row_of))

    @classmethod
    def restore(cls, folder: Path) -> Self:
        return cls(cls._empty_table(folder), json.loads((folder / "vocabulary.json").read_bytes()))


def spellings(word: str) -> list[tuple[str, ...]]:
    """How a vector file may hold `word`, best first. Many cut "didn't" into "did" and "n't"."""
    word = unicodedata.normalize("NFC", word).replace("\u2019", "'")
    lower = word.lower()
    found: list[tuple[str, ...]] = [(word,), (lower,)]
    if "'" in lower:
        cut = len(lower) - 3 if lower.endswith("n't") else lower.index("'")
        found.append((lower[:cut], lower[cut:]))
    return found
