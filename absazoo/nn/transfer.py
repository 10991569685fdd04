"""Moving a batch's values to the device."""

from typing import Any

import torch
from torch import Tensor


def on_device(values: Any, device: torch.device) -> Tensor:
    """An array or list as a tensor there. A plain copy would wait for all of a GPU's work."""
    return torch.as_tensor(values).to(device, non_blocking=True)
