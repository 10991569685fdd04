"""Comparing models: a line-up of cells is carried out, and their answers are ranked."""

from absazoo.experiments.compare.job import compare

__all__ = ["compare"]
