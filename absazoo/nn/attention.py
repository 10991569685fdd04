"""Scores to attention weights: softmax and entmax, in float32, exactly zero on padding."""

from typing import Annotated, Literal

import entmax
import torch
from pydantic import Field
from torch import Tensor, nn

Alpha = Annotated[float, Field(ge=1, le=4)] | Literal["learned"]

_MASKED = -1e4  # entmax fails on a row of -inf or of the lowest float
_LOWEST_LEARNED = 1.01  # nearer to 1, the gradient of alpha is rounding noise


def masked_softmax(scores: Tensor, mask: Tensor, dim: int = -1) -> Tensor:
    """Softmax over the entries where `mask` holds; all zeros where it holds nowhere."""
    return scores.float().masked_fill(~mask, torch.finfo(torch.float32).min).softmax(dim) * mask


def masked_entmax(scores: Tensor, mask: Tensor, alpha: float | Tensor) -> Tensor:
    """Alpha-entmax over the last dimension: 1 is softmax, 2 is sparsemax."""
    fixed = None if isinstance(alpha, Tensor) else alpha
    if fixed == 1:
        return masked_softmax(scores, mask)
    scores = scores.float().masked_fill(~mask, -torch.inf)
    top = scores.amax(-1, keepdim=True).detach()
    scores = (scores - top).nan_to_num(_MASKED, neginf=_MASKED)
    if fixed == 2:
        weights = entmax.sparsemax(scores)
    elif fixed == 1.5:
        weights = entmax.entmax15(scores)
    else:
        weights = entmax.entmax_bisect(scores, alpha, n_iter=30)
    # A diverged model must show as a NaN loss, though entmax itself cannot take NaN.
    return torch.where(top < torch.inf, weights * mask, torch.nan)


class Entmax(nn.Module):
    """`masked_entmax` with a fixed alpha, or one learned within (1.01, 2.01)."""

    def __init__(self, alpha: Alpha) -> None:
        super().__init__()
        self.fixed = None if alpha == "learned" else alpha
        if self.fixed is None:
            self.logit = nn.Parameter(torch.zeros(()))

    @property
    def alpha(self) -> float | Tensor:
        if self.fixed is not None:
            return self.fixed
        # Adam moves a scalar by about its rate a step; the gain lets alpha cross its range.
        return _LOWEST_LEARNED + (30 * self.logit).sigmoid()

    def forward(self, scores: Tensor, mask: Tensor) -> Tensor:
        return masked_entmax(scores, mask, self.alpha)
