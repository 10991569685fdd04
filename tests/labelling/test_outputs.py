import csv
import io
import json
from datetime import datetime

import openpyxl
import pyarrow.parquet
import pytest

import absazoo
from absazoo.inference import writers

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "{=A1}", "#N/A", "<r><t>x</t></r>"]


@pytest.fixture
def label(cli, keywords, tmp_path):
    """Label `rows`, saved as JSON unless they are a file, into a file with the given suffix."""

    def call(rows, suffix):
        source, output = rows, tmp_path / f"out{suffix}"
        if isinstance(rows, list):
            (source := tmp_path / "in.json").write_text(json.dumps(rows))
        done = cli("predict", keywords(), source, "--output", output)
        assert done.status == 0, done.stderr
        return read(output)

    return call


def read(file):
    if file.suffix == ".csv":
        with file.open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))
    if file.suffix == ".xlsx":
        sheets = [list(sheet.iter_rows()) for sheet in openpyxl.load_workbook(file)]
        assert {cell.data_type for rows in sheets for row in rows for cell in row} <= set("snbd")
        return [
            {name.value: cell.value for name, cell in zip(rows[0], row, strict=True)}
            for rows in sheets
            for row in rows[1:]
        ]
    if file.suffix == ".parquet":
        return pyarrow.parquet.read_table(file).to_pylist()
    if file.suffix == ".json":
        return json.loads(file.read_text())
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


ROWS = [
    {"id": "007", "stars": 4, "ok": True, "text": "Great soup,\nrude waiter 😍\u2028é"},
    {"id": "8", "stars": None, "ok": False, "text": ""},
    {"id": "NA", "stars": -2, "ok": None, "text": "菜很好"},
]


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".parquet"])
def test_typed_formats_hold_the_records_of_the_python_api(label, keywords, suffix):
    assert label(ROWS, suffix) == absazoo.load(keywords()).predict(ROWS)


def test_json_prints_the_same_records(cli, keywords):
    printed = cli("predict", keywords(), "--text", "Great soup", "--text", "", "--json").json()
    assert printed == absazoo.load(keywords()).predict(["Great soup", ""])


@pytest.mark.parametrize(("suffix", "stars"), [(".csv", ["4", "", "-2"]), (".xlsx", [4, None, -2])])
def test_spreadsheets_keep_cells_and_spell_out_the_evidence(label, suffix, stars):
    first, _, *rest = label(ROWS, suffix)
    assert [row["id"] for row in (first, *rest)] == ["007", "8", "NA"]
    assert [row["stars"] for row in (first, *rest)] == stars
    assert first["text"] == ROWS[0]["text"]
    assert (first["evidence"], first["evidence_offsets"]) == ("Great", "[[0,5]]")


def test_a_csvs_numbers_become_numbers_in_a_workbook_but_codes_do_not(label, tmp_path):
    lines = "text,id,price,card\nSoup,007,4.50,1234567890123456789\nSoup,12,-3,1\n"
    (source := tmp_path / "in.csv").write_text(lines)
    cells = [(row["id"], row["price"], row["card"]) for row in label(source, ".xlsx")]
    assert cells == [("007", 4.5, "1234567890123456789"), ("12", -3, "1")]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_a_workbooks_dates_stay_dates(label, tmp_path, suffix):
    book, moment = openpyxl.Workbook(), datetime(2024, 5, 6, 7, 8)
    for row in (["text", "when"], ["Great soup", moment]):
        book.active.append(row)
    book.save(source := tmp_path / "in.xlsx")
    assert label(source, suffix)[0]["when"] == moment


def test_parquet_takes_columns_of_mixed_types(label):
    rows = [
        {
            "text": "Soup",
            "mixed": 1,
            "real": 1,
            "tags": [],
            "huge": 10**30,
            "more": {},
            "id": 2**60,
        },
        {"text": "Soup \ud83d", "mixed": "a", "real": 2.5, "tags": ["x"], "id": 0.5},
    ]
    first, second = label(rows, ".parquet")
    assert (first["mixed"], first["real"], first["huge"]) == ("1", 1.0, str(10**30))
    assert (first["id"], first["more"]) == (str(2**60), "{}")
    assert (second["mixed"], second["real"], second["tags"]) == ("a", 2.5, ["x"])


def test_text_is_never_a_formula(label):
    rows = [{"text": f"{formula} soup", "=B2": formula} for formula in FORMULAS]
    assert [row["=B2"] for row in label(rows, ".xlsx")] == FORMULAS
    table = label(rows, ".csv")
    assert [row["'=B2"] for row in table] == [f"'{it}" for it in FORMULAS[:6]] + FORMULAS[6:]
    assert table[0]["text"] == table[0]["quote"] == "'=1+1 soup"


def test_a_full_sheet_continues_on_the_next(label, monkeypatch, tmp_path):
    monkeypatch.setattr(writers, "SHEET_ROWS", 3)
    assert [row["row"] for row in label(["Great soup\x07"] * 5, ".xlsx")] == [0, 1, 2, 3, 4]
    assert [sheet.max_row for sheet in openpyxl.load_workbook(tmp_path / "out.xlsx")] == [3, 3, 2]


def test_a_text_too_long_for_a_cell_is_refused_before_any_work(cli, keywords, tmp_path):
    texts = ["--text", "Soup", "--text", "😍" * 17_000]
    done = cli("predict", keywords(), *texts, "--output", tmp_path / "out.xlsx")
    assert done.status == 2 and "row 1" in done.stderr and "32,767" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".json", ".parquet"])
def test_an_input_with_no_rows_gives_an_empty_output(label, suffix):
    assert label([], suffix) == []


def test_standard_input_is_labelled_and_shown_as_plain_text(cli, keywords, monkeypatch):
    lines = "[red]Great[/red] soup :smile:\x1b[2J\n\nRude waiter\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
    shown = cli("predict", keywords(), "-").stdout
    assert "[red]Great[/red] soup :smile:" in shown and "\x1b" not in shown
    assert [line.split()[:2] for line in shown.splitlines()[3:6]] == [
        ["0", "food"],
        ["1", "empty"],
        ["2", "service"],
    ]
