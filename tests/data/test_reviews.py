"""The input of `predict`."""

import io
import json
import sys
import tracemalloc

import numpy
import pandas
import pytest

from absazoo.data.options import ReadOptions
from absazoo.data.readers import text
from absazoo.data.records import Aspect
from absazoo.data.reviews import Review, open_reviews


def texts(source, **options):
    return [review.text for review in open_reviews(source, ReadOptions(**options))]


def test_rows_keep_their_order_numbers_duplicates_and_cells(write):
    reviews = open_reviews(write("a.csv", "Export\nid;Review\n007;NA\n\n2; \n007;NA\n;\n\n"))
    assert (reviews.columns, reviews.total) == (["id", "Review"], 4)
    assert list(reviews) == [
        Review(0, "NA", (), {"id": "007", "Review": "NA"}),
        Review(1, "", (), {"id": None, "Review": None}),
        Review(2, "", (), {"id": "2", "Review": " "}),
        Review(3, "NA", (), {"id": "007", "Review": "NA"}),
    ]


def test_a_column_alone_needs_no_quotes(write):
    file = write("a.csv", 'review\nHot, tasty; cheap\n"Two\nlines"\nreview\n""\n')
    assert texts(file) == ["Hot, tasty; cheap", "Two\nlines", "review", ""]


def test_repeated_and_missing_column_names_lose_no_cell(write):
    (review,) = open_reviews(write("a.csv", ",text,note,note\n0,Good,a,b\n"))
    assert review.cells == {"column 1": "0", "text": "Good", "note": "a", "note (4)": "b"}


def test_plain_lines(write):
    lines = ['[b]"Good", really', "", "Tea\u2028time", "{sad}", "review"]
    assert texts(write("a.txt", "\r\n".join(lines))) == lines
    assert texts(write("a.csv", "Good, hot\nBad"), format="lines") == ["Good, hot", "Bad"]


@pytest.mark.parametrize(
    "content",
    ["Café\nBad\n", "id,text\n1,Café\n2,Bad", '{"text":"Café"}\n{"text":"Bad"}', '["Café", "Bad"]'],
)
def test_standard_input(content, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert texts("-") == ["Café", "Bad"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "source",
    [
        ["Good", None, 7],
        iter(["Good", float("nan"), "7"]),
        [{"review": "Good"}, {"id": 2}, {"review": 7.0}],
        numpy.array(["Good", "", "7"]),
        pandas.Series(["Good", None, "7"], dtype="string"),
        pandas.DataFrame({"Text": ["Good", None, "7"]}, index=[5, 3, 3]),
    ],
    ids=lambda source: type(source).__name__,
)
def test_python_objects(source):
    assert texts(source) == ["Good", "", "7"]


def test_a_data_frame_keeps_its_types():
    frame = pandas.DataFrame({"id": [2**60 + 1], "stars": [4.5], "text": ["Good"], 0: [None]})
    (review,) = open_reviews(frame)
    assert review.cells == {"id": 2**60 + 1, "stars": 4.5, "text": "Good", "0": None}


def test_the_aspects_that_the_input_names():
    def aspects(row, task, **options):
        return next(
            iter(open_reviews([{"text": "tea, tea"} | row], ReadOptions(**options), task))
        ).aspects

    both = {"category": "drinks", "term": "Tea", "from": "5", "to": 8.0}
    assert aspects(both, "category") == (Aspect("drinks"),)
    assert aspects(both, "term") == (Aspect("tea", span=(5, 8)),)
    assert aspects(both, "category", aspect_column="") == ()
    assert aspects({"aspect": "tea"}, "term") == (Aspect("tea"),)
    assert aspects({"aspects": ["food", "price"]}, "category") == (Aspect("food"), Aspect("price"))
    assert aspects({"from": "ann@example.com", "label": 1, "polarity": 2}, "term") == ()


def test_xml_without_polarities(write):
    opinion = '<aspectTerms><aspectTerm term="tea" from="5" to="8"/></aspectTerms>'
    xml = f'<sentences><sentence id="9"><text>Good tea</text>{opinion}</sentence></sentences>'
    cells = {"id": "9", "review_id": None, "text": "Good tea"}
    expected = Review(0, "Good tea", (Aspect("tea", span=(5, 8)),), cells)
    assert list(open_reviews(write("a.xml", xml))) == [expected]


def test_half_an_emoji_is_replaced(write):
    assert texts(write("a.jsonl", r'{"text": "Good \ud83d"}')) == ["Good \ufffd"]


def test_bad_rows_are_refused_on_opening(write, refusal, tmp_path):
    file = write("a.csv", "text,term,start,end\ntea,tea,1,4\ntea,tea,0,3\na,b,c,d,e\n")
    message = refusal(open_reviews, file)
    assert [f"row {row}:" in message for row in (2, 3, 4)] == [True, False, True]
    mistyped = refusal(open_reviews, file, ReadOptions(aspect_column="trem"))
    assert mistyped.count("there is no column 'trem'") == 1
    assert "No such file" in refusal(open_reviews, tmp_path / "absent.csv")
    assert "Is a directory" in refusal(open_reviews, tmp_path)
    assert "item 0" in refusal(open_reviews, [("a", "b")])


@pytest.mark.parametrize(
    ("name", "start", "row", "end"),
    [
        ("a.csv", "id,text\n", "1,{}\n", ""),
        ("a.txt", "", "{}\n", ""),
        ("a.jsonl", "", json.dumps({"text": "{}"}) + "\n", ""),
        ("a.xml", "<sentences>", "<sentence><text>{}</text></sentence>", "</sentences>"),
    ],
    ids=["csv", "lines", "jsonl", "xml"],
)
def test_memory_does_not_grow_with_the_rows(name, start, row, end, write, monkeypatch):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", 10_000)

    def peak(count):
        file = write(name, start + row.replace("{}", "Good tea. " * 200) * count + end)
        tracemalloc.start()
        try:
            assert open_reviews(file).total == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few = peak(250)
    assert peak(1000) < few + 300_000  # the further texts are 1,500,000 bytes
