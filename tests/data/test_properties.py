"""Seeded properties of the readers and of offset alignment."""

import csv
import io
import json
from contextlib import suppress
from xml.sax.saxutils import escape, quoteattr

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from absazoo import UserError
from absazoo.data.dataset import DataOptions
from absazoo.data.reviews import open_reviews
from absazoo.data.summary import summarise
from absazoo.data.terms import checked_span, find_term
from absazoo.data.words import split_words, word_range

HEADER = ["text", "term", "label", "start", "end"]
PIECES = ["tea", "Tea", "NA", "007", "café", "cafe\u0301", "İß", "好吃", "Еда", "👍🏽", "it’s"]
PIECES += [" ", " ", "\xa0", "\n", "\t", ",", ";", "|", '"', "'", "<b>&", "\\", ".*", "("]
phrases = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
terms = phrases.map(str.strip).filter(split_words)
marked = st.tuples(phrases, terms, phrases)  # before, the term, after


def records_of(parts):
    return [[a + term + b, term, "good", len(a), len(a + term)] for a, term, b in parts]


def as_csv(records, delimiter=",", encoding="utf-8", line_end="\n"):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows([HEADER, *records])
    return out.getvalue().replace("\n", line_end).encode(encoding)


def as_jsonl(records):
    lines = (json.dumps(dict(zip(HEADER, it, strict=True)), ensure_ascii=False) for it in records)
    return "\n".join(lines).encode()


def as_xml(records):
    sentences = "".join(
        f"<sentence><text>{escape(text)}</text><aspectTerm term={quoteattr(term)} "
        f'polarity="{label}" from="{start}" to="{end}"/></sentence>'
        for text, term, label, start, end in records
    )
    return f"<sentences>{sentences}</sentences>".encode()


def as_xlsx(records):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in [HEADER, *records]:
        book.active.append(row)
    book.save(out)
    return out.getvalue()


def as_parquet(records):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(list(zip(*records, strict=True)), HEADER), out)
    return out.getvalue()


WRITERS = {
    "csv": as_csv,
    "tsv": lambda records: as_csv(records, "\t", "utf-16"),
    "jsonl": as_jsonl,
    "json": lambda records: b"[" + as_jsonl(records).replace(b"\n", b",") + b"]",
    "xml": as_xml,
    "xlsx": as_xlsx,
    "parquet": as_parquet,
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def save(suffix, content):
        (folder / f"a.{suffix}").write_bytes(content)
        return folder / f"a.{suffix}"

    return save


@pytest.mark.parametrize("suffix", WRITERS)
@given(parts=st.lists(marked, min_size=1, max_size=4))
def test_what_is_written_is_read_back(suffix, saved, parts):
    records = records_of(parts)
    reviews = open_reviews(saved(suffix, WRITERS[suffix](records)))
    read = [[it.text, a.name, "good", *a.span] for it in reviews for a in it.aspects]
    assert read == records


@given(
    parts=marked,
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_a_term_keeps_its_place_however_the_table_is_saved(
    saved, labels, parts, delimiter, encoding, line_end
):
    file = saved("csv", as_csv(records_of([parts]), delimiter, encoding, line_end))
    ((text, name, _, (start, end)),) = labels(file)
    before, term, after = (part.replace("\xa0", " ") for part in parts)
    assert (text[:start], text[start:end], text[end:]) == (before.lstrip(), term, after.rstrip())
    assert name == term


@given(parts=marked.filter(lambda it: "\n" not in "".join(it)))
def test_a_three_line_record_marks_its_term(saved, labels, parts):
    before, term, after = parts
    file = saved("raw", f"{before}$T${after}\n{term}\n1\n".encode())
    ((text, _, label, (start, end)),) = labels(file)
    assert (text[:start], text[start:end], label) == (before.lstrip(), term, "positive")


@pytest.mark.parametrize("suffix", WRITERS)
@given(at=st.floats(0, 1), lost=st.integers(0, 30), noise=st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(suffix, saved, at, lost, noise):
    content = WRITERS[suffix](records_of([("Good ", "tea", "!"), ('"Bad", ', "café", "")]))
    cut = int(at * len(content))
    file = saved(suffix, content[:cut] + noise + content[cut + lost :])
    with suppress(UserError):
        assert all(
            it.text[slice(*a.span)] == a.name
            for it in open_reviews(file)
            for a in it.aspects
            if a.span
        )
    with suppress(UserError):
        assert summarise(DataOptions(dataset=str(file)))["splits"]["all"]["labels"]


scalars = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["tea", "", "0"])
)
keys = st.sampled_from([*HEADER, "aspects", "aspect", "category", "food"])
values = st.recursive(
    scalars,
    lambda it: st.lists(it, max_size=2) | st.dictionaries(keys, it, max_size=3),
    max_leaves=5,
)


@given(
    document=values
    | st.lists(st.dictionaries(keys, values, max_size=3).map(lambda it: {"text": "tea"} | it))
)
def test_json_of_any_shape_is_read_or_refused(saved, document):
    file = saved("json", json.dumps(document).encode())
    with suppress(UserError):
        reviews = open_reviews(file)
        assert [review.row for review in reviews] == list(range(reviews.total))
    with suppress(UserError):
        assert summarise(DataOptions(dataset=str(file)))["splits"]["all"]["labels"]


@given(marked)
def test_a_span_covers_whole_words_and_no_others(parts):
    ((text, term, _, *span),) = records_of([parts])
    words = split_words(text, [span])
    first, end = word_range(words, span)
    assert "".join(text[slice(*word)] for word in words[first:end]) == "".join(term.split())


@given(marked)
def test_a_term_between_spaces_is_found(parts):
    before, term, after = parts
    text = f"{before} so {term} too {after}"
    found = find_term(text, term)
    assert (len(before) + 4, len(before) + 4 + len(term)) in found
    assert all(checked_span(text, text[slice(*span)], *span) == span for span in found)


@given(marked, st.integers(-9, 40), st.integers(-9, 40))
def test_offsets_are_accepted_only_if_they_select_the_term(parts, start, end):
    text, term = "".join(parts), parts[1]
    with suppress(UserError):
        assert checked_span(text, term, start, end) == (start, end)
        assert start >= 0
        assert text[start:end].casefold().split() == term.casefold().split()


@pytest.mark.parametrize(
    ("text", "term", "spans"),
    [
        ("Seafood is food", "food", [(11, 15)]),
        ("The waiter's WINE\n list", "wine list", [(13, 23)]),
        ("The waiter’s waiters", "waiter", [(4, 10)]),
        ("Two pizzas", "pizza", [(4, 9)]),
        ("Good service", "ice", []),
        ("A great team", "tea", []),
        ("J'aime l'eau", "eau", [(9, 12)]),
        ("chef’s cafe\u0301", "chef's café", [(0, 12)]),
        ("菜好吃，服务慢，服务差", "服务", [(4, 6), (8, 10)]),
    ],
)
def test_finding_a_term(text, term, spans):
    assert find_term(text, term) == spans
