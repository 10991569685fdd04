"""Text as an encoder takes it, and as a model sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from absazoo.data.records import Span

Indices = NDArray[np.int64]
NO_SEGMENT = -1


@dataclass(frozen=True, slots=True)
class Passage:
    """A text, and perhaps a second segment. Its words are the text's, a separator, the second's."""

    text: str
    words: list[Span]
    second: str = ""
    second_words: tuple[Span, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Pieces:
    """A tokenised passage: one window of pieces, or several if it is too long for one."""

    ids: Indices  # the windows, end to end
    types: Indices
    window_lengths: tuple[int, ...]
    word_pieces: Indices  # positions in `ids`, word after word
    pieces_per_word: Indices  # 0 for the separator, whose state is zero


@dataclass(frozen=True, eq=False)
class View:
    """R distinct rows of up to T words, and where each of P queries looks among them.

    Run what does not depend on the query once per row, then index it with `row_of`.
    """

    pieces: list[Pieces]
    mask: Tensor  # (R, T), True on words
    segment: Tensor  # (R, T): 0 in the text, k in the k-th appended phrase, else NO_SEGMENT
    row_of: Tensor  # (P,)
    span: Tensor  # (P, T), True on the query's own words, if the row holds them
    heads: Tensor | None = None  # (R, T): the word that each depends on, or itself
    tags: Tensor | None = None  # (R, T): part of speech, below TAG_COUNT

    @property
    def in_text(self) -> Tensor:
        """(R, T), True on the text's words: not on padding, the separator or appended phrases."""
        return self.segment == 0

    @cached_property
    def offset(self) -> Tensor:
        """(P, T): words to the span, negative on its left. Every word is -1 from a virtual span."""
        position = torch.arange(self.span.shape[1], device=self.span.device)
        first = self.span.byte().argmax(1, keepdim=True)
        last = first + self.span.sum(1, keepdim=True) - 1
        offset = (position - first).clamp(max=0) + (position - last).clamp(min=0)
        virtual = (self.span & ~self.in_text[self.row_of]).any(1, keepdim=True)
        return torch.where(virtual, offset.sign(), offset)

    @cached_property
    def arcs(self) -> Tensor:
        """(R, T, T), True at [head, child], with no loops. Appended words head all other words."""
        if self.heads is None:
            raise AttributeError("Only a model that sets `needs_parse` has arcs.")
        position = torch.arange(self.mask.shape[1], device=self.mask.device)
        parsed = self.heads[:, None, :] == position[:, None]
        virtual = (self.segment > 0)[:, :, None] & (self.segment != NO_SEGMENT)[:, None, :]
        return (parsed | virtual) & (position[:, None] != position)


def concatenated_ranges(starts: Indices, counts: Indices) -> Indices:
    """`range(start, start + count)` for each pair, end to end."""
    ends = counts.cumsum()
    ranges: Indices = np.arange(counts.sum()) + np.repeat(starts - (ends - counts), counts)
    return ranges
