import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from absazoo.data.dataset import DataOptions, choose_task, load_dataset, read_splits
from absazoo.data.labels import settle
from absazoo.data.records import Aspect, Sentence
from absazoo.data.splits import carve, sample, text_key

sentences = st.lists(
    st.builds(
        Sentence,
        st.text("abAB !", min_size=1, max_size=6),
        st.tuples(st.builds(Aspect, st.just("food"), st.sampled_from("xyz"))),
        group=st.none() | st.integers(0, 40).map(str),
    ),
    min_size=20,
    max_size=40,
)


@given(sentences, st.integers())
def test_carving_parts_no_review_and_no_duplicate_and_ignores_order(sentences, seed):
    kept, held = carve(sentences, 0.3)
    assert Counter(kept + held) == Counter(sentences)
    assert not {text_key(s.text) for s in kept} & {text_key(s.text) for s in held}
    assert {s.group for s in kept} & {s.group for s in held} <= {None}
    shuffled = random.Random(seed).sample(sentences, len(sentences))
    assert Counter(carve(shuffled, 0.3)[1]) == Counter(held)


def test_carving_takes_a_tenth_of_each_class():
    labels = ["positive"] * 800 + ["negative"] * 170 + ["neutral"] * 30
    _, held = carve([Sentence(f"text {i}", (Aspect("food", it),)) for i, it in enumerate(labels)])
    counts = Counter(sentence.aspects[0].label for sentence in held)
    assert counts == {"positive": 80, "negative": 17, "neutral": 3}


def test_a_sample_takes_labelled_sentences_first_whatever_their_order():
    pool = [Sentence(f"text {i}", (Aspect("food", "x"),) * (i % 2)) for i in range(20)]
    assert sample(pool, 5) == sample(pool[::-1], 5)
    assert [len(sentence.aspects) for sentence in sample(pool, 11)] == [1] * 10 + [0]


def test_repeats_merge_and_opposing_labels_conflict():
    food, staff = Aspect("food", "positive"), Aspect("staff", "positive")
    terms = (Aspect("tea", "positive", (0, 3)), Aspect("tea", "negative", (4, 7)))
    settled = settle(Sentence("tea tea", (food, staff, food, Aspect("staff", "neutral"), *terms)))
    assert settled.aspects == (food, *terms)
    assert settled.conflicts == (Aspect("staff", "conflict"),)


@pytest.mark.parametrize("task", ["category", "term"])
def test_the_demo_has_its_sizes_and_every_class_in_every_split(task):
    splits = read_splits(DataOptions(dataset="demo", task=task))
    assert {split: len(it) for split, it in splits.items()} == {
        "train": 460,
        "val": 80,
        "test": 100,
    }
    for split in splits.values():
        assert {a.label for s in split for a in s.aspects} == {"positive", "negative", "neutral"}
        assert not any(set("[]|") & set(sentence.text) for sentence in split)
        assert all(s.text[slice(*a.span)] == a.name for s in split for a in s.aspects if a.span)


def test_no_held_out_demo_sentence_shares_a_template_with_a_training_one():
    def template(sentence):
        text = sentence.text
        for aspect in sorted(sentence.aspects, key=lambda it: it.span, reverse=True):
            text = f"{text[: aspect.span[0]]}TERM{text[aspect.span[1] :]}"
        return [text_key(word) for word in text.split()]

    def pairs(words):
        return set(zip(["", *words], [*words, ""], strict=True))

    splits = read_splits(DataOptions(dataset="demo", task="term"))
    trained = [pairs(template(sentence)) for sentence in splits["train"]]
    for sentence in splits["val"] + splits["test"]:
        own = pairs(template(sentence))
        # A template filled with other opinion words would keep over half of its word pairs.
        assert max(len(own & other) / len(own | other) for other in trained) < 0.5, sentence.text


def test_the_task_is_the_preferred_one_that_the_data_has(refusal):
    assert choose_task(DataOptions(dataset="rest14"), ["term"]) == "term"
    assert choose_task(DataOptions(dataset="lap14"), ["category"]) == "term"
    assert "--task term" in refusal(choose_task, DataOptions(dataset="lap14", task="category"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dataset": "rest41"}, "Did you mean 'rest1"),
        ({"dataset": "no/such.csv"}, "There is no file or folder"),
        ({"dataset": "demo", "protocol": "spa_rj"}, "has mams, rest14"),
        ({"dataset": "demo", "label_map": {"neutral": ""}}, "only for your own files"),
    ],
)
def test_mistaken_names_and_options(options, message, refusal):
    assert message in refusal(load_dataset, DataOptions(**options))
