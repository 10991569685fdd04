import pytest
from hypothesis import given
from hypothesis import strategies as st

from absazoo.data.words import split_words
from absazoo.encoders.parser import Parser, align
from absazoo.errors import UserError
from absazoo.storage import cache_folder
from tests.models.tiny import batch_of, build

TEXT = "The waiter didn't bring fresh bread."


def parse(parser, text, terms=(), keep=False):
    [found] = parser([text], [split_words(text, terms)], keep)
    return found.heads.tolist(), found.tags.tolist()


def test_a_real_parse_over_our_words(parser):
    heads, tags = parse(parser, TEXT)
    assert heads == [1, 3, 3, 3, 5, 3, 3]  # "didn't" is two tokens to spaCy, and one word here
    assert tags == [6, 8, 4, 16, 1, 8, 13]  # DET NOUN AUX VERB ADJ NOUN PUNCT


@pytest.mark.parametrize("gap", ["  ", "\t", "\r\n", "\xa0", " \u200b "])
def test_spacing_changes_no_parse(parser, gap):
    assert parse(parser, gap + TEXT.replace(" ", gap) + gap) == parse(parser, TEXT)


def test_a_word_takes_its_highest_token_and_cut_words_hang_on_the_first():
    # "it's fishstew": spaCy has it <- 's -> fishstew, and a term cuts the last in two.
    tokens = [[0, 2, 1, 11], [2, 4, 1, 4], [5, 13, 1, 8]]
    found = align(tokens, [(0, 4), (5, 9), (9, 13)])
    assert found.heads.tolist() == [0, 0, 1]
    assert found.tags.tolist() == [4, 8, 8]


PARTS = ["soup", "isn't", "3.5", "w/o", ":-)", "寿司", "👩‍🍳", *" \n.'-\x1c\u200b\xad\u0301"]


@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join), st.integers(0, 20))
def test_any_text_gives_a_forest_over_its_words(parser, text, cut):
    heads, _ = parse(parser, text, [(0, cut)])
    assert len(heads) == len(split_words(text, [(0, cut)]))
    above = heads
    for _ in heads:
        above = [heads[word] for word in above]
    assert all(heads[root] == root for root in above)


@pytest.fixture
def parsed(parser, tmp_path, monkeypatch):
    """The texts that reach spaCy, starting from an empty cache."""
    monkeypatch.setenv("ABSAZOO_CACHE", str(tmp_path / "cache"))
    seen, tokens = [], parser._tokens
    monkeypatch.setattr(parser, "_tokens", lambda texts: seen.extend(texts) or tokens(texts))
    return seen


@pytest.mark.parametrize("field", ["version", "performance"])
def test_the_cache_is_keyed_by_content_and_parser(parser, parsed, monkeypatch, field):
    assert parse(parser, TEXT, keep=True) == parse(parser, TEXT, keep=True)
    assert len(parse(parser, TEXT, [(4, 8)], keep=True)[0]) == 8  # other words, the same parse
    parse(parser, "Good soup", keep=True)
    monkeypatch.setitem(parser._pipeline.meta, field, "another")
    parse(parser, TEXT, keep=True)
    assert parsed == [TEXT, "Good soup", TEXT]


def test_a_damaged_or_unwritable_cache_only_costs_time(parser, parsed, monkeypatch):
    expected = parse(parser, TEXT)
    assert not cache_folder().exists()  # texts that are only predicted leave no trace
    parse(parser, TEXT, keep=True)
    [path] = cache_folder().rglob("*.json")
    path.write_text("[[[0, 3")
    assert parse(parser, TEXT, keep=True) == expected
    monkeypatch.setenv("ABSAZOO_CACHE", str(path))  # a file: nothing can be made in it
    assert parse(parser, TEXT, keep=True) == expected


def test_only_a_model_that_needs_a_parse_misses_the_parser(monkeypatch, tmp_path):
    monkeypatch.setenv("ABSAZOO_PARSER", str(tmp_path / "absent"))
    assert batch_of(build("td_lstm"), "good [soup]").located.heads is None
    with pytest.raises(UserError, match="python -m spacy download en_core_web_sm"):
        batch_of(build("asgcn"), "good [soup]")


def test_a_pipeline_without_a_parser_is_refused(monkeypatch):
    monkeypatch.setenv("ABSAZOO_PARSER", "blank:en")
    with pytest.raises(UserError, match="has no dependency parser"):
        Parser()


def test_a_category_heads_every_word_and_the_separator_has_no_arc(parser):
    view = batch_of(build("asgcn", "category"), "fresh bread").located
    assert view.arcs[0].int().tolist() == [  # fresh, bread, the separator, food, quality
        [0, 0, 0, 0, 0],
        [1, 0, 0, 0, 0],
        [0, 0, 0, 0, 0],
        [1, 1, 0, 0, 1],
        [1, 1, 0, 1, 0],
    ]
    assert not view.arcs[1, 4].any() and not view.arcs[1, :, 4].any()  # "service" is shorter
