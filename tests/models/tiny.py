"""Tiny untrained models, and batches written as text with [brackets] round the terms."""

import re

import torch

from absazoo.batcher import Batcher
from absazoo.data.records import Aspect, Schema, Sentence
from absazoo.encoders.base import Encoder
from absazoo.model import FittedModel
from absazoo.registry import lookup
from absazoo.testing import tiny_encoder

LABELS = ("negative", "neutral", "positive")
CATEGORIES = ("food#quality", "service")


def build(name, task="term", labels=LABELS, **settings):
    torch.manual_seed(0)
    entry = lookup(name)
    schema = Schema(task, labels, CATEGORIES if task == "category" else ())
    kind = "transformer" if entry.model.needs_context else "vectors"
    encoder = Encoder() if issubclass(entry.model, FittedModel) else tiny_encoder(kind)
    return entry.model(entry.config(**entry.preset, **settings), encoder, schema).eval()


def batch_of(model, *texts):
    """On the category task, every category is asked about."""
    batcher = Batcher(model, torch.device("cpu"))
    return batcher.collate(batcher.prepare([_sentence(text, model.schema) for text in texts]))


def vectors(model, text):
    """(words, E), from a model that reads the `sentence` or the `located` view."""
    batch = batch_of(model, f"[{text}]")
    view = batch.views.get("sentence") or batch.located
    return model.encoder(view).words[0, : len(batch.words[0])]


def _sentence(text, schema):
    terms = [
        Aspect(found[1], span=(found.start() - 2 * before, found.end() - 2 * before - 2))
        for before, found in enumerate(re.finditer(r"\[(.*?)\]", text))
    ]
    aspects = terms if schema.task == "term" else map(Aspect, schema.categories)
    return Sentence(re.sub(r"[\[\]]", "", text), tuple(aspects))
