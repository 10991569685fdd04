"""All that a model file imports from the engine, beside `absazoo.nn`."""

from absazoo.config import (
    Choice,
    DropoutRate,
    LearningRate,
    ModelConfig,
    OptimizerName,
    Share,
    Size,
    Uniform,
    Weight,
)
from absazoo.data.records import Schema, Task
from absazoo.data.words import word_range
from absazoo.encoders.base import Encoded, Encoder
from absazoo.encoders.names import BERT_BASE
from absazoo.encoders.parser import TAG_COUNT
from absazoo.encoders.view import View
from absazoo.model import Batch, FittedModel, JointModel, Model, Output, Paper, Reading, Targets
from absazoo.registry import register

__all__ = [
    "BERT_BASE",
    "TAG_COUNT",
    "Batch",
    "Choice",
    "DropoutRate",
    "Encoded",
    "Encoder",
    "FittedModel",
    "JointModel",
    "LearningRate",
    "Model",
    "ModelConfig",
    "OptimizerName",
    "Output",
    "Paper",
    "Reading",
    "Schema",
    "Share",
    "Size",
    "Targets",
    "Task",
    "Uniform",
    "View",
    "Weight",
    "register",
    "word_range",
]
