import pytest
from hypothesis import given
from hypothesis import strategies as st

from absazoo.data.words import split_words
from absazoo.inference.sentences import MAX_WORDS, extent, short_sentences, surroundings

PIECES = [
    "soup",
    "Mr.",
    ". ",
    "!",
    "...",
    "\n",
    " ",
    ", ",
    "好",
    "。",
    "é",
    "😍",
    "\u200b",
    "5",
    '"',
]
texts = st.lists(st.sampled_from(PIECES) | st.just("and so on " * 15), max_size=40).map("".join)


def cut(text):
    return [text[slice(*extent(part))] for part in short_sentences(text)]


@pytest.mark.parametrize(
    "marked",
    [
        "Great pizza. |Rude waiter! |why? |no idea",
        "Great pizza.|Rude waiter.",
        "Mr. Li and J. Smith came at 5 p.m. and left at 6 p.m. |It cost $4.50.",
        'She said "fine." |So was I. |It was... okay... |Never again!!! :) 5/5',
        "菜很好。|服务太差了！|不会再来",
        "The pizza was\ngreat\n|Soup cold\r\n\r\n|no dessert",
        "1. good soup\n|2. bad wine",
        "the food was good . |the staff was not .",
    ],
)
def test_sentences_end_where_a_reader_would_end_them(marked):
    assert cut(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_a_run_on_is_cut_at_a_comma_or_else_a_conjunction():
    filler = "la " * 40
    assert cut(f"{filler}, {filler} but {filler}")[0].endswith(",")
    assert cut(f"{filler} but {filler} {filler}")[1].startswith("but")


@given(texts)
def test_every_word_is_in_one_short_part(text):
    parts = short_sentences(text)
    assert [word for part in parts for word in part] == split_words(text)
    assert all(0 < len(part) <= MAX_WORDS for part in parts)


@given(texts.filter(split_words), st.data())
def test_a_term_is_inside_its_surroundings(text, data):
    words = split_words(text)
    first = data.draw(st.integers(0, len(words) - 1))
    last = data.draw(st.integers(first, min(first + 3, len(words) - 1)))
    [(start, end)] = surroundings(text, [(words[first][0], words[last][1])])
    assert start <= words[first][0] and words[last][1] <= end
    assert len(split_words(text[start:end])) <= MAX_WORDS
