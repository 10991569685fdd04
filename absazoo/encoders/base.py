"""What every encoder offers a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from absazoo.encoders.view import Indices, Passage, Pieces, View


class Encoded(NamedTuple):
    words: Tensor  # (R, T, E): the mean of each word's pieces; zero on padding
    summary: Tensor  # (R, E): the first token's state, or the mean of the word vectors


class Encoder(nn.Module):
    """Call it on a view. This base has no vectors: it serves models that read only the text."""

    kind: ClassVar[str] = "none"  # names the class in a saved model
    contextual: ClassVar[bool] = False
    width: int = 0

    def forward(self, view: View) -> Encoded:
        return self.encode_together(view)[0]

    def encode_together(self, *views: View) -> list[Encoded]:
        """Encode several views in one pass."""
        raise NotImplementedError

    def tokenise(self, passages: Sequence[Passage]) -> list[Pieces]:
        raise NotImplementedError

    def pooler(self) -> nn.Linear:
        """A layer for the summary, for the caller to own: the pretrained one if there is one."""
        return nn.Linear(self.width, self.width)

    def sparse_table(self) -> Tensor | None:
        """The table that the pieces' ids index, which gets sparse gradients from now on."""
        return None

    def remember(self, rows: Sequence[Pieces]) -> None:
        """These rows, and no earlier ones, will be read again and again."""

    def quantise(self) -> None:
        """Predict in int8 from now on, as far as the encoder has products to speed up."""

    def save(self, folder: Path) -> None:
        """Write all that `restore` needs; the weights are saved with the model's."""

    @classmethod
    def restore(cls, folder: Path) -> Encoder:
        return cls()


def pool_words(table: Tensor, rows_of_table: Indices, view: View, sparse: bool = False) -> Tensor:
    """Average pieces into words (R, T, E). `rows_of_table` lists each word's pieces in turn."""
    counts = np.zeros(view.mask.shape, np.int64)
    for row, pieces in zip(counts, view.pieces, strict=True):
        row[: len(pieces.pieces_per_word)] = pieces.pieces_per_word
    offsets = torch.as_tensor(counts.cumsum() - counts.ravel(), device=table.device)
    index = torch.as_tensor(rows_of_table, device=table.device)
    words = nn.functional.embedding_bag(index, table, offsets, mode="mean", sparse=sparse)
    return words.view(*view.mask.shape, table.shape[1])
