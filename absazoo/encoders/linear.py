"""A transformer's linear layers on an x86 CPU, where they are most of its time.

They run on oneDNN. torch's default for float32, MKL, has half its speed on AMD's AVX-512 cores.
"""

from typing import Any, Self

import torch
from torch import Tensor, nn

HAS_ONEDNN = torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx2"))
_USUAL_TOKENS = 1024  # a hint for the layout of packed weights


def _product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right.T + bias`."""
    product: Tensor = torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")
    return product


class _Float32Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return _product(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        rows, weight = ctx.saved_tensors
        of_bias = upstream.sum(0) if ctx.needs_input_grad[2] else None
        return _product(upstream, weight.T), _product(upstream.T, rows.T), of_bias


class Linear(nn.Linear):
    """Outside training it keeps a packed bf16 copy of its weights, which autocast would remake."""

    _packed: tuple[Tensor, Tensor | None] | None = None

    @classmethod
    def sharing(cls, layer: nn.Linear) -> Self:
        own = cls(layer.in_features, layer.out_features, device="meta")
        own.weight, own.bias = layer.weight, layer.bias
        own.register_load_state_dict_post_hook(cls._forget)
        return own

    def train(self, mode: bool = True) -> Self:
        if self.weight.requires_grad:
            self._forget()
        return super().train(mode)

    def _forget(self, _keys: object = None) -> None:
        self._packed = None

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and self.weight.dtype == torch.float32):
            return super().forward(input)
        if not torch.is_autocast_enabled("cpu"):
            rows = _Float32Product.apply(input.flatten(0, -2), self.weight, self.bias)
            return rows.unflatten(0, input.shape[:-1])
        learns = torch.is_grad_enabled() and (input.requires_grad or self.weight.requires_grad)
        if learns or self.training or not torch.ops.mkldnn._is_mkldnn_bf16_supported():
            return super().forward(input)
        if self._packed is None:
            weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.bfloat16(), _USUAL_TOKENS)
            self._packed = weight, None if self.bias is None else self.bias.bfloat16()
        return _product(input.bfloat16(), *self._packed)


class Int8Linear(nn.Module):
    """For prediction. Each token has a scale of its own, so that its neighbours do not matter."""

    def __init__(self, layer: nn.Linear, sample: Tensor) -> None:
        """`sample` is an input. Its few huge channels, which every input has, would take up most
        of the levels, so they are shrunk and their weights grown (SmoothQuant, Xiao et al., 2023).
        """
        super().__init__()
        sizes = sample.flatten(0, -2).float().square().mean(0).sqrt() + 1e-12
        shrink = (sizes.median() / sizes).sqrt().clamp(max=1)
        self._shrink = shrink.bfloat16()  # exact in either precision
        features = torch.cpu.get_capabilities()
        # Without VNNI, pairs of products are summed in 16 bits, which full weights would overflow.
        most = 127 if features.get("avx512_vnni") or features.get("avx_vnni") else 63
        weight = layer.weight.detach() / self._shrink
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / most
        levels = (weight / self._scales[:, None]).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()

    def forward(self, input: Tensor) -> Tensor:
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        even = input * self._shrink
        gain = 126 / even.abs().amax(-1, keepdim=True).clamp(min=1e-12)  # 127 could round up
        # Unsigned, around 128: oneDNN has no fast kernel for signed inputs here.
        levels = even.mul_(gain).round_().to(torch.int8).view(torch.uint8).bitwise_xor_(128)
        weights = self._weight, self._scales, self._zeros
        sums: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, *weights, None, 1.0, 0, dtype, "none", [], ""
        )
        return torch.addcmul(self._bias.to(dtype), sums, gain.reciprocal().to(dtype), out=sums)
