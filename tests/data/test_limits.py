import io
import re
import sys
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from absazoo.data import limits
from absazoo.data.reviews import open_reviews


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("a.csv", limits.FILE_BYTES, "2,048 MB"), ("a.json", limits.JSON_BYTES, "256 MB")],
)
def test_file_size(name, size, message, tmp_path, refusal):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size + 1)  # sparse: nothing is written
    assert f"limit of {message}" in refusal(open_reviews, tmp_path / name)


def test_size_of_standard_input_and_of_parquet_unpacked(monkeypatch, tmp_path, refusal):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MB)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a\n" * limits.MB)))
    assert "standard input is larger than" in refusal(open_reviews, "-")
    table = pyarrow.table({"text": [f"{i}{'a' * 20_000}" for i in range(100)]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet", compression="zstd")
    assert "unpacks to more than" in refusal(open_reviews, tmp_path / "a.parquet")


def test_text_and_line_length(write, refusal):
    longest = "a" * limits.TEXT_CHARACTERS
    assert [it.text for it in open_reviews(write("a.csv", f"id,text\n1,{longest}"))] == [longest]
    message = refusal(open_reviews, write("a.csv", f"id,text\n1,{longest}b"))
    assert "row 2: the text has 200,001 characters" in message
    endless = write("a.txt", "ab " * (limits.LINE_CHARACTERS // 3 + 1))
    assert "a line longer than the limit" in refusal(open_reviews, endless)


def test_xml_nesting(write, refusal):
    def nested(depth):
        sentence = "<sentence><text>Good</text></sentence>"
        return write("a.xml", "<a>" * (depth - 2) + sentence + "</a>" * (depth - 2))

    assert open_reviews(nested(limits.XML_DEPTH)).total == 1
    assert "deeper than the limit" in refusal(open_reviews, nested(limits.XML_DEPTH + 1))


def test_xml_entities(write, refusal):
    for entity in ('"tea"', f'SYSTEM "{write("other.txt", "tea").as_uri()}"'):
        xml = f"<!DOCTYPE sentence [<!ENTITY a {entity}>]><sentence><text>&a;</text></sentence>"
        assert "declares XML entities" in refusal(open_reviews, write("a.xml", xml))


def test_workbook_expansion_rows_and_entities(tmp_path, refusal, monkeypatch):
    book, sound = openpyxl.Workbook(), tmp_path / "sound.xlsx"
    for row in ("text", "Good", "Bad"):
        book.active.append([row])
    book.save(sound)

    def changed(change):
        path = tmp_path / "changed.xlsx"
        with zipfile.ZipFile(sound) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
            for name in old.namelist():
                new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
        return path

    assert "unpacks to 51 MB" in refusal(
        open_reviews, changed(lambda it: it + b" " * 51 * limits.MB)
    )
    entity = b'<!DOCTYPE worksheet [<!ENTITY a "tea">]>'
    assert "not a sound xlsx" in refusal(open_reviews, changed(lambda it: entity + it))
    monkeypatch.setattr(limits, "SHEET_ROWS", 2)
    assert "limit of 2 rows" in refusal(open_reviews, sound)


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs/files.md").read_text(encoding="utf-8")
    stated = re.findall(r"\d[\d,]*(?: MB)?", page.partition("## Limits")[2])
    for name, value in vars(limits).items():
        if name.isupper() and name != "MB":
            assert (f"{value // limits.MB:,} MB" if "BYTES" in name else f"{value:,}") in stated
