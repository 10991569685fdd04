import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from absazoo.batcher import Batcher
from absazoo.config import ModelConfig
from absazoo.data.records import Aspect, Schema, Sentence
from absazoo.data.words import split_words, word_range
from absazoo.model import Model
from absazoo.testing import tiny_encoder


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Didn't\u00a0like  it, $5!", ["Didn't", "like", "it", ",", "$", "5", "!"]),
        ("菜很好 ok", ["菜", "很", "好", "ok"]),
        ("खाना अच्छा", ["खाना", "अच्छा"]),
        ("cafe\u0301 👍🏽\u200b", ["cafe\u0301", "👍🏽"]),
    ],
)
def test_words(text, expected):
    assert [text[start:end] for start, end in split_words(text)] == expected


@given(st.text("ab '.好", min_size=1), st.data())
def test_a_terms_words_cover_exactly_the_term(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    words = split_words(text, [(start, end)])
    first, stop = word_range(words, (start, end))
    assert "".join(text[a:b] for a, b in words[first:stop]) == text[start:end].replace(" ", "")


class Viewer(Model):
    views = frozenset({"sentence", "aspect", "located", "prompt", "categories"})


def collate(schema, *sentences):
    batcher = Batcher(Viewer(ModelConfig(), tiny_encoder("vectors"), schema), torch.device("cpu"))
    examples = batcher.prepare(sentences)
    return batcher.collate(examples), batcher.targets(examples)


def test_terms_share_their_sentences_row():
    aspects = (Aspect("fish stew", "bad", (4, 13)), Aspect("food", "good", (21, 25)))
    batch, targets = collate(
        Schema("term", ("bad", "good")), Sentence("Bad fish stew; no seafood", aspects)
    )
    assert batch.located.row_of.tolist() == [0, 0]
    assert batch.located.offset.tolist() == [[-1, 0, 0, 1, 2, 3, 4], [-6, -5, -4, -3, -2, -1, 0]]
    assert targets.tags.tolist() == [[0, 1, 2, 0, 0, 0, 1]]
    assert targets.labels.tolist() == [0, 1]
    assert [aspect.label for aspect in batch.sentences[0].aspects] == [None, None]


def test_a_category_is_a_virtual_span_and_a_conflict_is_still_present():
    schema = Schema("category", ("good",), ("FOOD#QUALITY", "price", "staff"))
    sentence = Sentence("Nice soup", (Aspect("FOOD#QUALITY", "good"),), (Aspect("staff"),))
    batch, targets = collate(schema, sentence)
    assert batch.located.span.int().tolist() == [[0, 0, 0, 1, 1]]
    assert batch.located.offset.tolist() == [[-1, -1, -1, 0, 0]]
    assert batch.prompt.segment.tolist() == [[0, 0, -1, 1, 1, 2, 3]]
    assert batch.categories.mask.sum(1).tolist() == [2, 1, 1]
    assert targets.present.tolist() == [[1, 0, 1]]
