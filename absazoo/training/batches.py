"""The order of an epoch's training examples."""

from collections.abc import Sequence

import numpy as np

from absazoo.batcher import Example
from absazoo.config import ModelConfig


def shuffled_batches(
    examples: Sequence[Example], config: ModelConfig, random: np.random.Generator
) -> list[list[Example]]:
    """Within each `sort_window` batches, sentences of like length go together to save padding."""
    size, window = config.batch_size, config.batch_size * config.sort_window
    order = [examples[index] for index in random.permutation(len(examples)).tolist()]
    for start in range(0, len(order), window):
        order[start : start + window] = sorted(
            order[start : start + window], key=lambda example: len(example.words)
        )
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    return [batches[index] for index in random.permutation(len(batches))]
