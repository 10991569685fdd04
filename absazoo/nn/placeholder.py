"""Replacing terms by one learned token, for models that must not see a term in its sentence."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Collapsed:
    """Rows in which each term is one token. They keep their width T, and gain padding."""

    tokens: Tensor  # (R, T, E), zero on padding
    mask: Tensor  # (R, T)
    token_of: Tensor  # (R, T): the token that each original word became
    share: Tensor  # (R, T): one over the number of words in that token; 0 on padding

    def to_words(self, weights: Tensor, row_of: Tensor) -> Tensor:
        """Attention over tokens (P, T) to attention over words. A term's words share its weight."""
        return weights.gather(1, self.token_of[row_of]) * self.share[row_of]


class Placeholder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.token = nn.Parameter(0.4 * torch.randn(width))

    def forward(self, words: Tensor, mask: Tensor, span: Tensor, row_of: Tensor) -> Collapsed:
        """Collapse the spans (P, T), each in its own row of `words` (R, T, E).

        Where spans overlap, a token starts wherever one of them does.
        """
        zeros = torch.zeros_like(mask, dtype=torch.int64)
        in_term = zeros.index_add(0, row_of, span.long()) > 0
        starts_term = zeros.index_add(0, row_of, (span & (span.cumsum(1) == 1)).long()) > 0
        kept = mask & (starts_term | ~in_term)
        token_of = (kept.cumsum(1) - 1).clamp(min=0)
        sizes = zeros.scatter_add(1, token_of, mask.long())
        replaced = torch.where(in_term[..., None], self.token, words) * kept[..., None]
        index = token_of[..., None].expand_as(replaced)
        tokens = torch.zeros_like(replaced).scatter_add(1, index, replaced)
        return Collapsed(tokens, sizes > 0, token_of, mask / sizes.gather(1, token_of).clamp(min=1))
