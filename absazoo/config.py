"""A model's settings: what is legal (pydantic's `Field`) and what is worth searching."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from absazoo.data.records import Task
from absazoo.encoders.names import WORD_VECTORS


@dataclass(frozen=True)
class Uniform:
    """Search a range of numbers; whole ones for an `int` field."""

    low: float
    high: float
    log: bool = False
    step: float | None = None


class Choice:
    """Search these values."""

    def __init__(self, *values: str | float | bool) -> None:
        self.values = values


Size = Annotated[int, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
LearningRate = Annotated[float, Field(gt=0)]
OptimizerName = Literal["adam", "adamw", "adagrad", "sgd"]
DropoutRate = Annotated[Share, Uniform(0.0, 0.7)]


class ModelConfig(BaseModel):
    """How a model is trained. A model's own config adds its fields, and may change any default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    encoder: str = WORD_VECTORS
    train_vectors: bool = False  # update word vectors too; they count among the new layers
    epochs: Size = 30  # at most
    patience: Size = 5  # epochs without a better validation score
    monitor: Literal["accuracy", "macro_f1"] = "accuracy"
    batch_size: Size = 32  # sentences, each with all its aspects
    sort_window: Size = 16  # batches whose sentences are grouped by length; 1 for none
    optimizer: OptimizerName = "adam"  # of the new layers
    lr: LearningRate = 1e-3
    weight_decay: Weight = 1e-5
    encoder_lr: LearningRate = 2e-5  # a fine-tuned encoder always has AdamW
    encoder_weight_decay: Weight = 0.01
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 1.0  # the rate's factor per layer down
    schedule: Literal["constant", "linear"] = "constant"  # linear: warm up for 10%, then decay
    clip_norm: Weight = 0.0  # 0 for no clipping
    label_smoothing: Share = 0.0

    def idle(self, task: Task) -> set[str]:
        """The settings that cannot change the result, given the others. No search tries them."""
        return set()
