from pathlib import Path

import pytest

from absazoo import registry
from absazoo.data.records import Schema
from absazoo.encoders.base import Encoder
from absazoo.inference import saved_model


@pytest.fixture
def plugin(monkeypatch):
    """The keyword model's file, registered for one test."""
    monkeypatch.setattr(registry, "_entries", registry.entries())
    registry.load_plugin_file(file := Path(__file__).with_name("keyword_model.py"))
    return file


@pytest.fixture
def keywords(plugin, tmp_path_factory):
    """Save a keyword model, and return its folder."""

    def save(task="category", temperature=1.0, **settings):
        categories = ("food", "price", "service") if task == "category" else ()
        schema = Schema(task, ("negative", "neutral", "positive"), categories)
        entry, folder = registry.lookup("keywords"), tmp_path_factory.mktemp("keywords")
        model = entry.model(entry.config(encoder="none", **settings), Encoder(), schema)
        saved_model.save(
            folder, entry.name, model, saved_model.Calibration(temperature=temperature)
        )
        return folder

    return save
