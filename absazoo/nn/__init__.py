"""Layers that models share. In every mask, True is a real word; padding changes no result."""

from absazoo.nn.aspect import AspectVector
from absazoo.nn.attention import Alpha, Entmax, masked_entmax, masked_softmax
from absazoo.nn.dropout import Dropout
from absazoo.nn.placeholder import Collapsed, Placeholder
from absazoo.nn.pooling import masked_max, masked_mean
from absazoo.nn.recurrent import MaskedGRU, MaskedLSTM, reverse_rows

__all__ = [
    "Alpha",
    "AspectVector",
    "Collapsed",
    "Dropout",
    "Entmax",
    "MaskedGRU",
    "MaskedLSTM",
    "Placeholder",
    "masked_entmax",
    "masked_max",
    "masked_mean",
    "masked_softmax",
    "reverse_rows",
]
