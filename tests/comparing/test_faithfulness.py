from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from absazoo.config import ModelConfig
from absazoo.data.records import Aspect, Schema, Sentence
from absazoo.data.words import split_words
from absazoo.encoders.base import Encoder
from absazoo.evaluation.faithfulness import delete_words, faithfulness
from absazoo.inference.hardware import Hardware
from absazoo.inference.scorer import Scorer
from absazoo.model import Model, Output

TEXT = "well , the {} was really great here last night"
SENTENCES = [
    Sentence(TEXT.format(it), (Aspect(it, span=(11, 15)),)) for it in ["soup", "wine"] * 20
]


class Keyword(Model):
    """Answers by the word "great" alone, whichever words it claims to attend to."""

    views = frozenset()
    attends: tuple[str, ...]

    def forward(self, batch):
        width = max(map(len, batch.words))
        weights = torch.zeros(len(batch.sentences), width)
        for row, sentence in zip(weights, batch.sentences, strict=True):
            assert sentence.text[slice(*sentence.aspects[0].span)] == sentence.aspects[0].name
            words = sentence.text.split()
            row[: len(words)] = torch.tensor([float(word in self.attends) for word in words])
        logits = torch.tensor([[0.0, 9 if "great" in s.text else -9] for s in batch.sentences])
        return Output(logits, {"sentiment": weights} if self.attends else {})


def measured(*attends):
    model = Keyword(ModelConfig(), Encoder(), Schema("term", ("negative", "positive")))
    model.attends = attends
    return faithfulness(Scorer(model, Hardware.choose("cpu", "float32")), SENTENCES)


def test_deleting_the_words_that_matter_hurts_more_than_chance():
    honest = measured("great", "soup", "wine")
    assert (honest.words_deleted, honest.attended_flips) == (1, 1)  # the term stays
    assert honest.attended_drop == pytest.approx(1, abs=1e-3)
    assert 0 < honest.random_flips < 0.3


def test_misleading_attention_is_exposed():
    misleading = measured("night")
    assert misleading.attended_drop == 0 < misleading.random_drop


def test_a_model_without_attention_has_no_score():
    assert measured() is None


@given(st.sets(st.sampled_from([0, 1, 2, 5, 6, 7, 8])))
def test_a_term_survives_and_other_words_never_merge(deleted):
    text, aspect = "Oh,the  hot dogs,aren't\tgood!", Aspect("hot dog", span=(8, 15))
    words = split_words(text, [aspect.span])
    shorter = delete_words(Sentence(text, (aspect,)), words, deleted)
    [moved] = shorter.aspects
    assert shorter.text[slice(*moved.span)] == "hot dog" and replace(moved, span=(8, 15)) == aspect
    assert [shorter.text[a:b] for a, b in split_words(shorter.text, [moved.span])] == [
        text[a:b] for index, (a, b) in enumerate(words) if index not in deleted
    ]
