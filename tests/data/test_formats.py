"""The same rows in every format, and as people really save them."""

import csv
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from absazoo.data.dataset import DataOptions, read_splits

HEADER = ["text", "term", "polarity"]
ROWS = [
    ['The crème brûlée; it’s "fine", at €20', "crème brûlée", "positive"],
    ["Nice room.\nCold tea.", "tea", "negative"],
    ["NA", "NA", "neutral"],
    ["007", "007", "neutral"],
]
SPANS = [(4, 16), (16, 19), (0, 2), (0, 3)]
EXPECTED = [(*row, span) for row, span in zip(ROWS, SPANS, strict=True)]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **dialect).writerows(rows)
    return out.getvalue()


def as_xlsx(**sheets):
    book, out = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def as_parquet():
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), out)
    return out.getvalue()


JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)
UNTIDY = [["Reviews"], [], ["Exported, 2024", "", ""], HEADER, ROWS[0], [], ["", ""], *ROWS[1:], []]
FILES = {
    "clean.csv": as_csv(),
    "semicolons.csv": as_csv(delimiter=";"),
    "sep.csv": "sep=;\n" + as_csv(delimiter=";"),
    "tabs.tsv": as_csv(delimiter="\t"),
    "pipes.CSV": as_csv(delimiter="|"),
    "crlf.csv": as_csv().replace("\n", "\r\n"),
    "bom.csv": as_csv(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "windows.csv": as_csv().encode("cp1252"),
    "unicode text.txt": as_csv(delimiter="\t").encode("utf-16"),
    "untidy.csv": as_csv(UNTIDY),
    "joined.csv": as_csv([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "names.csv": as_csv([[" Review", "Aspect_Term ", "SENTIMENT"], *ROWS]),
    "indexed.csv": as_csv([["", *HEADER, ""], *([i, *row, ""] for i, row in enumerate(ROWS))]),
    "padded.csv": as_csv([HEADER, *([f" {t} ", f"{a} ", f" {p.title()}."] for t, a, p in ROWS)]),
    "no-break.csv": as_csv().replace(" ", "\xa0"),
    "book.xlsx": as_xlsx(Cover=[["Reviews"], ["2024"]], Data=[[None, *row] for row in UNTIDY]),
    "misnamed.csv": as_xlsx(Data=[HEADER, *ROWS]),
    "rows.parquet": as_parquet(),
    "rows.jsonl": JSONL + "\n",
    "lines.json": JSONL,
    "no suffix": JSONL,
    "list.json": json.dumps(RECORDS, indent=1).encode("utf-16"),
    "list.jsonl": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "reviews": RECORDS}),
    "keyed.json": json.dumps(dict(enumerate(RECORDS))),
    "columns.json": json.dumps({key: dict(enumerate(r[key] for r in RECORDS)) for key in HEADER}),
    "nested.json": json.dumps(
        [{"text": t, "aspects": [{"term": a, "polarity": p}]} for t, a, p in ROWS]
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_labels(name, write, labels):
    assert labels(write(name, FILES[name])) == EXPECTED


@pytest.mark.parametrize(
    ("text", "encoding", "options"),
    [
        ("Price €20", "utf-8", {}),
        ("L’œuf était à côté", "cp1252", {}),
        ("菜很好吃，但是服务太慢了", "gbk", {}),
        ("Jedzenie było świetne", "cp1250", {"encoding": "cp1250"}),
    ],
)
def test_short_files_in_other_languages(text, encoding, options, write, labels):
    file = write("a.csv", f"text,aspect,label\n{text},food,positive\n".encode(encoding))
    assert labels(file, **options) == [(text, "food", "positive", None)]


def test_a_file_longer_than_the_sample_is_decoded_whole(write, labels, monkeypatch, refusal):
    from absazoo.data.readers import text

    rows = "".join(f"菜很好吃{i},food,good\n" for i in range(40))
    for size in range(200, 208):
        monkeypatch.setattr(text, "_SAMPLE_BYTES", size)
        for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
            mark = "" if encoding == "utf-8" else "\ufeff"
            file = write("a.csv", f"{mark}text,aspect,label\n{rows}".encode(encoding))
            assert labels(file)[-1][0] == "菜很好吃39"
    late = write("b.csv", f"text,aspect,label\n{'tea,food,good' * 20}\ncafé".encode("cp1252"))
    assert "--set encoding=" in refusal(labels, late)


def test_quotes_in_a_file_that_was_written_without_quoting(write, labels):
    file = write("a.tsv", 'text\taspect\tlabel\n"Fresh" fish\tfood\tbad\n"Wow\tfood\tgood\n')
    assert [text for text, *_ in labels(file)] == ['"Fresh" fish', '"Wow']


@pytest.mark.parametrize(("opening", "more"), [("```csv\n", []), ("", ["```"])])
def test_a_fence_that_closes_a_pasted_table_is_no_review(opening, more, write):
    file = write("a.csv", f"{opening}text,category,label\nHot soup,food,good\n```\n")
    sentences = read_splits(DataOptions(dataset=str(file)))["all"]
    assert [it.text for it in sentences] == ["Hot soup", *more]


def test_a_space_after_each_comma(write, labels):
    file = write("a.csv", 'label, text, category\ngood, "Hot, tasty", food\n')
    assert labels(file) == [("Hot, tasty", "food", "good", None)]


def test_one_of_several_sheets_must_be_chosen(write, labels, refusal):
    file = write("a.xlsx", as_xlsx(**{"2023": [HEADER, ROWS[0]], "2024": [HEADER, ROWS[1]]}))
    assert "'2023', '2024'. Choose with --set sheet=" in refusal(labels, file)
    assert labels(file, sheet=2024) == EXPECTED[1:2]
    assert "Unknown sheet '2025'" in refusal(labels, file, sheet="2025")


SEMEVAL_2014 = """<sentences><sentence id="7"><text> Tea &amp; tea</text>
<aspectTerms><aspectTerm term="tea" polarity="negative" from="7" to="10"/>
<aspectTerm term="Tea" polarity="conflict" from="1" to="4"/></aspectTerms>
<aspectCategories><aspectCategory category="food" polarity="neutral"/></aspectCategories>
</sentence></sentences>"""
REVIEW = """<Reviews><Review rid="1"><sentences><sentence><text>Good tea.</text>{}</sentence>
<sentence><text>Rude staff.</text></sentence></sentences>{}</Review></Reviews>"""
OPINION = '<Opinions><Opinion category="FOOD#QUALITY" polarity="positive" {}/></Opinions>'


def test_semeval_2014(write, labels):
    file = write("a.xml", SEMEVAL_2014)
    assert labels(file) == [(" Tea & tea", "food", "neutral", None)]
    assert labels(file, task="term") == [(" Tea & tea", "tea", "negative", (7, 10))]


def test_semeval_2016_with_and_without_targets(write, labels, refusal):
    file = write("a.gold", REVIEW.format(OPINION.format('target="tea" from="5" to="8"'), ""))
    assert labels(file, task="term") == [("Good tea.", "tea", "positive", (5, 8))]
    for target in ("", 'target="NULL" from="0" to="3"'):
        file = write("b.xml", REVIEW.format(OPINION.format(target), ""))
        assert labels(file) == [("Good tea.", "FOOD#QUALITY", "positive", None)]
        assert "try --task category" in refusal(labels, file, task="term")


def test_opinions_of_a_whole_review(write, labels):
    file = write("a.xml", REVIEW.format("", OPINION.format("")))
    assert labels(file) == [("Good tea. Rude staff.", "FOOD#QUALITY", "positive", None)]


def test_three_line_files(write, labels):
    file = write("a.txt", "$T$ -LRB- hot -RRB-\r\ntea\r\n1\r\n\r\nbad $T$ , $T$\r\nice\r\n-1")
    assert labels(file) == [
        ("tea ( hot )", "tea", "positive", (0, 3)),
        ("bad ice , ice", "ice", "negative", (4, 7)),
    ]
    from_zero = write("b.raw", "$T$\ntea\n1\n$T$\nice\n2\n")
    assert [label for _, _, label, _ in labels(from_zero)] == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no column is named text"),
        ("a.csv", "text,aspect,label\n", "has no rows"),
        ("a.csv", "Meinung;aspect\nGut;food\n", "(found: 'Meinung', 'aspect')"),
        ("a.csv", 'text,aspect,label\n"Good,food,x\nBad,food,y\n', "row 2: a quoted cell"),
        ("a.csv", "text,aspect,label\nHot, tasty,food,good\n", "row 2: the cell 'good' lies"),
        ("a.csv", "text,review,aspect,label\na,b,c,d\n", "--set text_column="),
        ("a.csv", "text,Text,aspect,label\na,b,c,d\n", "--set text_column="),
        ("a.csv", "text,aspect,label,polarity\na,b,c,d\n", "--set label_column="),
        ("a.csv", "text,aspect\na,b\n", "--set label_column="),
        ("a.csv", "text,label\na,good\n", "--set aspect_column="),
        ("a.csv", "text,category,aspect,label\nLoud,TVs,sound,bad\n", "--set aspect_column="),
        ("a.csv", bytes(range(256)), "--set encoding="),
        ("a.xls", b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
        ("a.xlsx", FILES["book.xlsx"][:900], "not a sound xlsx"),
        ("a.parquet", FILES["rows.parquet"][:200], "not a sound Parquet"),
        ("a.json", '[{"text": "a"},]', "line 1 column 15"),
        ("a.json", "[" * 100_000, "is not JSON"),
        ("a.jsonl", JSONL + '{"text": "cut', "line 5: not JSON"),
        ("a.jsonl", "{'text': 'a'}", "line 1: not JSON"),
        ("a.xml", "<sentences><sentence><text>a & b", "line 1, column 30"),
        ("a.xml", "<html/>", "no <sentence>"),
        ("a.xml", SEMEVAL_2014.replace('polarity="neutral"', ""), "(id 7): 'food' has no label"),
        ("a.raw", "$T$ a\ntea\n$T$ b\nice\n1\n", "line 1: this record is not three lines"),
    ],
    ids=lambda it: it[:30] if isinstance(it, str) else "bytes",
)
def test_a_file_that_cannot_be_read_says_why(name, content, message, write, labels, refusal):
    said = refusal(labels, write(name, content))
    assert name in said
    assert message in said
