import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from absazoo import UserError, registry
from absazoo.nn import masked_mean
from absazoo.plugin import Model, ModelConfig, Output, Paper, register
from absazoo.testing import check_contract

PAGE = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text()
MODEL, CONTRACT = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
(ENTRY_POINT,) = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_entries", registry.entries())


def test_the_documented_file_runs_and_keeps_the_contract(tmp_path, cli, small_bert):
    (file := tmp_path / "my_model.py").write_text(MODEL)
    options = ["--dataset", "demo", "--plugin", file, "--json"]
    result = cli("run", "my_pool", "--encoder", small_bert, "--epochs", 1, *options).json()
    exec(CONTRACT, {})
    del registry._entries["my_pool"]
    refused = cli("evaluate", result["run_dir"], "--dataset", "demo")
    assert refused.status == 2
    assert "--plugin" in refused.stderr
    assert (
        cli("evaluate", result["run_dir"], *options).json()["accuracy"]
        == result["test"]["accuracy"]
    )


def test_an_installed_plugin_runs_beside_a_broken_one(tmp_path, cli_process, small_bert):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    (source / "my_model.py").write_text(MODEL)
    (source / "faulty.py").write_text("import a_missing_library")
    (source / "pyproject.toml").write_text(
        '[project]\nname = "my-models"\nversion = "1"\n'
        f'{ENTRY_POINT}broken = "faulty"\n'
        '[tool.setuptools]\npy-modules = ["my_model", "faulty"]\n'
    )
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--quiet"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "-t", site, source], check=True
    )
    arguments = ["my_dense_pool", "--dataset", "demo", "--encoder", small_bert, "--epochs", 1]
    done = cli_process("run", *arguments, "--json", env=os.environ | {"PYTHONPATH": str(site)})
    assert done.json()["settings"]["alpha"] == 1
    assert "The plugin faulty failed to load" in done.stderr


def test_a_name_cannot_be_taken_twice(tmp_path):
    (file := tmp_path / "clash.py").write_text(MODEL.replace("my_pool", "spa_rj"))
    with pytest.raises(UserError, match="already taken by absazoo_models"):
        registry.load_plugin_file(file)


class Sound(Model):
    paper = Paper("A test", ("term",), "ours")

    def __init__(self, config, encoder, schema):
        super().__init__(config, encoder, schema)
        self.classify = torch.nn.Linear(encoder.width, len(schema.labels))

    def pool(self, words, view):
        return masked_mean(words, view.span)

    def forward(self, batch):
        view = batch.sentence
        return Output(self.classify(self.pool(self.encoder(view).words[view.row_of], view)))


class CountsPadding(Sound):
    def pool(self, words, view):
        return super().pool(words, view) + words.mean(1)


class HasADeadLayer(Sound):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.unused = torch.nn.Linear(1, 1)


class IgnoresTheAspect(Sound):
    def pool(self, words, view):
        return masked_mean(words, view.mask[view.row_of])


class ClaimsToBeBlind(Sound):
    aspect_blind = True


class ClaimsIndependence(Sound):
    independent_aspects = True

    def forward(self, batch):
        siblings = (batch.sentence_of[:, None] == batch.sentence_of).sum(1, keepdim=True)
        return Output(super().forward(batch).logits * siblings)


class ForgetsItsState(Sound):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.shift = torch.rand(self.encoder.width) / 10

    def pool(self, words, view):
        return super().pool(words, view) + self.shift


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        (CountsPadding, "depend on the batch"),
        (HasADeadLayer, "no gradient reaches .*unused"),
        (IgnoresTheAspect, "cannot overfit"),
        (ClaimsToBeBlind, "aspect_blind"),
        (ClaimsIndependence, "independent_aspects"),
        (ForgetsItsState, "saving and loading"),
    ],
)
def test_the_contract_catches(model, fault):
    register("faulty", ModelConfig)(model)
    with pytest.raises(AssertionError, match=fault):
        check_contract("faulty", "term", "vectors")
