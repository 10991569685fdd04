"""A transformer's training pass as CUDA graphs. Launched one by one, its kernels starve a GPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Pass = Callable[[Callable[..., Any], Tensor], Tensor]  # calls the module on an input


class Replays:
    """Graphs for each shape of input. They share their memory and their gradients, so a call must
    have had its backward pass and its optimiser's step before the next.
    """

    def __init__(self, module: nn.Module) -> None:
        self.module, self.parameters = module, dict(module.named_parameters())
        self.gradients = [torch.empty_like(it) for it in self.parameters.values()]
        self.pool = torch.cuda.graph_pool_handle()
        self.stream = torch.cuda.Stream(self.gradients[0].device)
        self._recordings: dict[torch.Size, _Recording] = {}

    def __call__(self, run: Pass, given: Tensor) -> Tensor:
        with torch.cuda.device(given.device):
            if given.shape not in self._recordings:
                with torch.random.fork_rng([given.device]):  # recording must not use up dropout
                    self._recordings[given.shape] = _Recording(self, run, given)
            recording = self._recordings[given.shape]
            output: Tensor = _Replay.apply(recording, given, *self.parameters.values())
        return output


class _Recording:
    def __init__(self, shared: Replays, run: Pass, given: Tensor) -> None:
        self.given, self.gradients = given.clone(), shared.gradients
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        # Leaves of their own: autograd would tie the real ones to the recording stream.
        weights = {name: it.detach().requires_grad_() for name, it in shared.parameters.items()}
        kind, casts = torch.get_autocast_dtype("cuda"), torch.is_autocast_enabled("cuda")

        def module(**inputs: Any) -> Any:
            return torch.func.functional_call(shared.module, weights, kwargs=inputs)

        def ahead() -> Tensor:
            with torch.autocast("cuda", kind, casts, cache_enabled=False):
                return run(module, self.given)

        def back(output: Tensor, upstream: Tensor) -> None:
            with torch.autocast("cuda", enabled=False):
                found = torch.autograd.grad(
                    output, [*weights.values()], upstream, retain_graph=True, materialize_grads=True
                )
            torch._foreach_copy_(self.gradients, found)

        shared.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(shared.stream):  # libraries set themselves up on a first pass
            output = ahead()
            back(output, output.detach())
        self.upstream = torch.empty_like(output)
        del output
        with torch.cuda.graph(self.forward, shared.pool, shared.stream):
            output = ahead()
        with torch.cuda.graph(self.backward, shared.pool, shared.stream):
            back(output, self.upstream)
        self.output = output.detach()


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, recording: _Recording, given: Tensor, *_: Tensor) -> Tensor:
        ctx.recording = recording
        recording.given.copy_(given)
        recording.forward.replay()
        return recording.output.clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        ctx.recording.upstream.copy_(upstream)
        ctx.recording.backward.replay()
        return None, None, *(it.detach() for it in ctx.recording.gradients)
