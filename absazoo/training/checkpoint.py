"""What training keeps on disk: the best epoch's weights, and all it needs to carry on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from absazoo.errors import UserError
from absazoo.model import Model
from absazoo.storage import atomic
from absazoo.training.history import Epoch, best_epoch
from absazoo.training.optimiser import Optimiser

_HISTORY = TypeAdapter(list[Epoch])


@dataclass(frozen=True)
class Checkpoints:
    """A kill between any two writes leaves a state from which the same numbers follow."""

    folder: Path
    resumable: bool = True

    def save(self, model: Model, optimiser: Optimiser, history: Sequence[Epoch]) -> None:
        best = self._best(model, history)
        if best_epoch(history, model.config.monitor) is history[-1]:
            _write(best, _changing(model))
        if self.resumable:
            metadata = {"history": _HISTORY.dump_json(list(history)).decode()}
            _write(self._latest, _changing(model) | optimiser.tensors(), metadata)
        for outdated in set(self.folder.glob("best-*")) - {best}:
            outdated.unlink()

    def resume(self, model: Model, optimiser: Optimiser) -> list[Epoch]:
        """Restore the last finished epoch, if there is one, and return the history up to it."""
        if not self._latest.exists():
            return []
        tensors = self._restore(model, self._latest)
        optimiser.restore(tensors)
        with safe_open(self._latest, "pt") as file:
            return _HISTORY.validate_json(file.metadata()["history"])

    def restore_best(self, model: Model, history: Sequence[Epoch]) -> None:
        self._restore(model, self._best(model, history))

    @property
    def _latest(self) -> Path:
        return self.folder / "latest.safetensors"

    def _best(self, model: Model, history: Sequence[Epoch]) -> Path:
        return self.folder / f"best-{best_epoch(history, model.config.monitor).number}.safetensors"

    def _restore(self, model: Model, path: Path) -> dict[str, Tensor]:
        try:
            tensors = load_file(path)
        except (SafetensorError, FileNotFoundError) as error:
            raise UserError(
                f"The checkpoint {path} is damaged. Run again to start afresh."
            ) from error
        own = {name.removeprefix("model/"): tensors[name] for name in _changing(model)}
        model.load_state_dict(own, strict=False)
        return tensors


def _changing(model: Model) -> dict[str, Tensor]:
    """The tensors that training changes. Frozen ones are rebuilt with the model."""
    trained = {name: it for name, it in model.named_parameters() if it.requires_grad}
    return {f"model/{name}": it for name, it in (trained | dict(model.named_buffers())).items()}


def _write(
    path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    with atomic(path) as draft:
        save_file({name: it.detach().contiguous() for name, it in tensors.items()}, draft, metadata)
