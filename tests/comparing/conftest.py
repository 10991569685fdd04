import csv

import pytest

import absazoo
from absazoo import registry
from absazoo.data.dataset import DataOptions, load_dataset, load_test


@pytest.fixture(scope="session")
def vectors(small_bert):
    return f"static:{small_bert}"


@pytest.fixture(scope="session")
def ranked(vectors):
    """Three models on the demo's categories, with two seeds."""
    options = {"task": "category", "encoder": vectors, "epochs": 2}
    return absazoo.compare(["majority", "svm", "memnet"], "demo", seeds=2, **options)


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Write a plugin file with the model `mine`, which `fit_line` may spoil."""
    monkeypatch.setattr(registry, "_entries", registry.entries())

    def write(fit_line="pass"):
        (path := tmp_path / "mine.py").write_text(f"""
import torch
from absazoo.plugin import ModelConfig, register
from absazoo_models.majority import Majority

@register("mine", ModelConfig)
class Mine(Majority):
    def fit(self, *data):
        super().fit(*data)
        {fit_line}
""")
        return path

    return write


@pytest.fixture(scope="session")
def demo():
    data = DataOptions(dataset="demo", task="category")
    return {
        "train": load_dataset(data).train,
        "val": load_dataset(data).val,
        "test": load_test(data),
    }


@pytest.fixture(scope="session")
def write_reviews():
    def write(path, sentences):
        path.parent.mkdir(exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = [(s.text, a.name, a.label) for s in sentences for a in s.aspects]
            csv.writer(file).writerows([("text", "category", "polarity"), *rows])
        return path

    return write
