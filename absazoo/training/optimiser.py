"""Gradient steps: the paper's optimiser for new layers, and AdamW for a fine-tuned encoder."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn, optim

from absazoo.config import ModelConfig
from absazoo.encoders.view import Pieces
from absazoo.model import Model
from absazoo.training.used_rows import UsedRows

_WARM_UP_SHARE = 0.1
_KINDS = {
    "adam": optim.Adam,
    "adamw": optim.AdamW,
    "adagrad": optim.Adagrad,
    "sgd": partial(optim.SGD, momentum=0.9),
}


class Optimiser:
    def __init__(self, model: Model, total_steps: int, pieces: Sequence[Pieces] = ()) -> None:
        """`pieces` are all that the encoder will read in training, if that is known."""
        self.config, self.total_steps, self.steps = model.config, total_steps, 0
        learns_on_cpu = all(it.requires_grad and it.is_cpu for it in model.encoder.parameters())
        table = model.encoder.sparse_table() if pieces and learns_on_cpu else None
        self._used_rows = None if table is None else UsedRows(table, pieces)
        self.parameters = list(self._trained(model).values())
        groups = _encoder_groups(self._trained(model.encoder), self.config)
        groups = groups if model.encoder.contextual else []
        pretrained = {parameter for group in groups for parameter in group["params"]}
        new = [parameter for parameter in self.parameters if parameter not in pretrained]
        fused = self.config.optimizer != "adagrad" or new[0].is_cpu  # its only fused kernel
        self.parts: list[optim.Optimizer] = [
            _KINDS[self.config.optimizer](  # type: ignore[operator]
                new, lr=self.config.lr, weight_decay=self.config.weight_decay, fused=fused
            )
        ]
        if groups:
            self.parts.append(optim.AdamW(groups, fused=True))
        self._peaks = [group["lr"] for part in self.parts for group in part.param_groups]

    def step(self, loss: Tensor) -> Tensor:
        """Descend on `loss`, and return its value."""
        with _repeatable() if loss.is_cpu else nullcontext():
            loss.backward()
        if self._used_rows:
            self._used_rows.before_step()
        if self.config.clip_norm:
            nn.utils.clip_grad_norm_(self.parameters, self.config.clip_norm, foreach=True)
        groups = (group for part in self.parts for group in part.param_groups)
        for group, peak in zip(groups, self._peaks, strict=True):
            group["lr"] = peak * self._rate_factor()
        for part in self.parts:
            part.step()
        if self._used_rows:
            self._used_rows.after_step()
        for part in self.parts:
            part.zero_grad()
        self.steps += 1
        return loss.detach()

    def tensors(self) -> dict[str, Tensor]:
        """The state, flat, as safetensors takes it."""
        return {"steps": torch.tensor(self.steps)} | {
            f"optimiser/{number}/{index}/{name}": value
            for number, part in enumerate(self.parts)
            for index, state in part.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        self.steps = int(tensors["steps"])
        for number, part in enumerate(self.parts):
            state: dict[int, dict[str, Tensor]] = {}
            for key, value in tensors.items():
                if key.startswith(f"optimiser/{number}/"):
                    *_, index, name = key.split("/")
                    state.setdefault(int(index), {})[name] = value.clone()  # off the file's map
            part.load_state_dict(part.state_dict() | {"state": state})

    def _trained(self, module: nn.Module) -> dict[str, nn.Parameter]:
        stand_ins = {self._used_rows.table: self._used_rows.stand_in} if self._used_rows else {}
        return {
            name: stand_ins.get(p, p) for name, p in module.named_parameters() if p.requires_grad
        }

    def _rate_factor(self) -> float:
        if self.config.schedule == "constant":
            return 1.0
        warm_up = _WARM_UP_SHARE * self.total_steps
        rising = (self.steps + 1) / warm_up
        return min(1.0, rising, (self.total_steps - self.steps) / (self.total_steps - warm_up))


@contextmanager
def _repeatable() -> Iterator[None]:
    """Otherwise threads add up the gradient of `table[index]` in whatever order they arrive."""
    memory: Any = torch.utils.deterministic
    mode, fills = torch.get_deterministic_debug_mode(), memory.fill_uninitialized_memory
    torch.set_deterministic_debug_mode("warn")
    memory.fill_uninitialized_memory = False  # it would cost a pass over every new tensor
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(mode)
        memory.fill_uninitialized_memory = fills


def _encoder_groups(trained: Mapping[str, Tensor], config: ModelConfig) -> list[dict[str, Any]]:
    """A group per layer, for `layer_decay`; biases and norms have no weight decay."""
    numbered = {name: int(m[1]) + 1 for name in trained if (m := re.search(r"\.(\d+)\.", name))}
    top = max(numbered.values(), default=0)
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for name, parameter in trained.items():
        depth = numbered.get(name, 0 if "embed" in name else top)
        rate = config.encoder_lr * config.layer_decay ** (top - depth)
        decay = config.encoder_weight_decay if parameter.ndim > 1 else 0.0
        groups.setdefault((rate, decay), []).append(parameter)
    return [
        {"params": parameters, "lr": rate, "weight_decay": decay}
        for (rate, decay), parameters in groups.items()
    ]
