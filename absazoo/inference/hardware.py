"""The device and the precision that a model runs on."""

import os
import platform
import sys
from dataclasses import dataclass
from typing import Literal, Self

import psutil
import torch

from absazoo.encoders.linear import HAS_ONEDNN
from absazoo.errors import UserError

Precision = Literal["auto", "float32", "bf16", "int8"]


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Literal["float32", "bf16", "int8"]

    @classmethod
    def choose(cls, device: str = "auto", precision: Precision = "auto") -> Self:
        chosen = _device(device)
        if precision == "auto":
            precision = "bf16" if has_bf16(chosen) else "float32"
        if precision not in ("float32", "bf16", "int8"):
            raise UserError(f"Unknown precision {precision!r}. Use auto, float32, bf16 or int8.")
        if precision == "int8" and not (chosen.type == "cpu" and HAS_ONEDNN):
            raise UserError("int8 needs an x86 CPU with AVX2, and --device cpu if there is a GPU.")
        _keep_few_kernels()
        return cls(chosen, precision)

    def autocast(self) -> torch.autocast:
        in_bf16 = has_bf16(self.device) if self.precision == "int8" else self.precision == "bf16"
        return torch.autocast(self.device.type, torch.bfloat16, enabled=in_bf16)

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        return str(_cpu().get("cpu_name") or platform.processor() or platform.machine())

    def peak_memory_mb(self) -> float:
        """Torch's peak on a GPU; on a CPU, that of the whole process since it started."""
        if self.device.type == "cuda":
            return torch.cuda.max_memory_allocated(self.device) / 1e6
        if sys.platform == "win32":
            return psutil.Process().memory_info().peak_wset / 1e6
        import resource

        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 is done by the hardware. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(_cpu().get("avx512_bf16") or _cpu().get("amx_bf16"))


def _cpu() -> dict[str, object]:
    return dict(torch.cpu.get_capabilities())


def _device(name: str) -> torch.device:
    gpus = torch.cuda.device_count()
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    present = ["cpu", *(["cuda"] if gpus else []), *(f"cuda:{index}" for index in range(gpus))]
    if name not in present:
        raise UserError(f"There is no device {name!r} here. Use auto, {', '.join(present)}.")
    return torch.device(name)


def _keep_few_kernels() -> None:
    """On a CPU, torch caches a kernel for each shape of batch, and memory would creep up."""
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")  # read on first use
