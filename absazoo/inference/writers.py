"""Records as JSON Lines, JSON, CSV, xlsx or Parquet. Each is written as it comes."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import to_json, to_jsonable_python

from absazoo.data.limits import MB, SHEET_ROWS
from absazoo.errors import UserError
from absazoo.inference.opinions import OPINION_KEYS, Record

Write = Callable[[Sequence[Record]], None]

_CELL_CHARACTERS = 32_767  # Excel's limits
_SHEET_COLUMNS = 16_384
_EXACT_DIGITS = 15
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+([.,][0-9]+)?")
_JSON: dict[str, Any] = {"inf_nan_mode": "null", "bytes_mode": "base64", "fallback": str}


class Writer:
    """It is shown every row's cells first, and may then refuse before any work is spent."""

    def __init__(self, columns: Sequence[str], typed: bool) -> None:
        """`typed`: whether the input tells numbers from text, which CSV does not."""
        self.columns, self.typed = columns, typed

    def inspect(self, row: int, cells: Mapping[str, Any]) -> None:
        pass

    def open(self, file: Path) -> AbstractContextManager[Write]:
        raise NotImplementedError

    @property
    def _flat_header(self) -> list[str]:
        own = [*OPINION_KEYS]
        own.insert(own.index("evidence") + 1, "evidence_offsets")
        return ["row", *self.columns, *own]


class JsonLinesWriter(Writer):
    @contextmanager
    def open(self, file: Path) -> Iterator[Write]:
        with file.open("w", encoding="utf-8", newline="") as stream:
            yield lambda records: stream.writelines(f"{_json(it)}\n" for it in records)


class JsonWriter(Writer):
    @contextmanager
    def open(self, file: Path) -> Iterator[Write]:
        with file.open("w", encoding="utf-8") as stream, json_array(stream) as write:
            yield write


@contextmanager
def json_array(stream: TextIO) -> Iterator[Write]:
    """In ASCII, as a terminal may be reading."""
    before = "["

    def write(records: Sequence[Record]) -> None:
        nonlocal before
        for record in records:
            stream.write(f"{before}\n{json.dumps(json.loads(_json(record)))}")
            before = ","

    yield write
    stream.write("[]\n" if before == "[" else "\n]\n")


class CsvWriter(Writer):
    @contextmanager
    def open(self, file: Path) -> Iterator[Write]:
        header = self._flat_header
        # Without the byte-order mark, Excel takes UTF-8 for a local encoding.
        with file.open("w", encoding="utf-8-sig", newline="") as stream:
            table = csv.writer(stream)
            table.writerow(map(csv_cell, header))
            yield lambda records: table.writerows(
                map(csv_cell, _flat(record, header)) for record in records
            )


def csv_cell(cell: Any) -> str:
    text = "" if cell is None else _text(cell)
    return f"'{text}" if _FORMULA.match(text) and not _is_number(cell) else text


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | Decimal) or bool(_SIGNED_NUMBER.fullmatch(_text(cell)))


class WorkbookWriter(Writer):
    def __init__(self, columns: Sequence[str], typed: bool) -> None:
        super().__init__(columns, typed)
        if len(self._flat_header) > _SHEET_COLUMNS:
            raise UserError(f"An xlsx sheet holds {_SHEET_COLUMNS:,} columns. Write CSV instead.")
        self._numeral_columns = set() if typed else set(columns)

    def inspect(self, row: int, cells: Mapping[str, Any]) -> None:
        for column, cell in cells.items():
            if isinstance(cell, str | list | dict) and (text := _text(cell)):
                _check_length(text, f"Data row {row} (from 0), column {column!r},")
                if column in self._numeral_columns and not _is_exact_numeral(text):
                    self._numeral_columns.remove(column)

    @contextmanager
    def open(self, file: Path) -> Iterator[Write]:
        from xlsxwriter import Workbook

        book = Workbook(file, {"constant_memory": True, "tmpdir": file.parent, "use_zip64": True})
        header = self._flat_header
        sheet, line = _Sheet(book, header), 0

        def write(records: Sequence[Record]) -> None:
            nonlocal sheet, line
            for record in records:
                if (line := line + 1) == SHEET_ROWS:
                    sheet, line = _Sheet(book, header), 1
                numbers = {it: float(record[it]) for it in self._numeral_columns if record[it]}
                sheet.write(line, _flat(record | numbers, header))

        yield write
        book.close()


class _Sheet:
    def __init__(self, book: Any, header: list[str]) -> None:
        number = len(book.worksheets()) + 1
        self._sheet = book.add_worksheet("opinions" if number == 1 else f"opinions {number}")
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(1, len(header) - 1, 16)
        self._day, self._moment = (
            book.add_format({"num_format": it}) for it in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
        )
        self._sheet.set_row(0, None, book.add_format({"bold": True}))
        self.write(0, header)

    def write(self, line: int, cells: Sequence[Any]) -> None:
        for column, cell in enumerate(cells):
            if cell is None or cell == "":
                continue
            if isinstance(cell, bool):
                self._sheet.write_boolean(line, column, cell)
            elif _is_exact(cell):
                self._sheet.write_number(line, column, cell)
            elif isinstance(cell, date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
                timed = getattr(cell, "time", time)() != time()
                self._sheet.write_datetime(line, column, cell, self._moment if timed else self._day)
            else:
                self._write_text(line, column, _text(cell))

    def _write_text(self, line: int, column: int, text: str) -> None:
        _check_length(text, "A cell")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass it on as XML
            self._sheet.write_rich_string(line, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(line, column, text)


def _check_length(text: str, subject: str) -> None:
    # Excel counts UTF-16 units, so an emoji is two.
    if 2 * len(text) > _CELL_CHARACTERS:
        length = len(text.encode("utf-16-le")) // 2
        if length > _CELL_CHARACTERS:
            raise UserError(
                f"{subject} has {length:,} characters, and an xlsx cell holds "
                f"{_CELL_CHARACTERS:,}. Write CSV, JSONL or Parquet instead."
            )


def _is_exact_numeral(text: str) -> bool:
    return bool(_NUMERAL.fullmatch(text)) and sum(map(str.isdigit, text)) <= _EXACT_DIGITS


def _is_exact(cell: Any) -> bool:
    """Whether Excel would keep all the number's digits. It would round a long id."""
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int | Decimal) and _is_exact_numeral(str(cell))


class ParquetWriter(Writer):
    """A column whose cells share no one type is written as text."""

    _BATCH_ROWS = 256
    _GROUP_BYTES = 8 * MB

    def __init__(self, columns: Sequence[str], typed: bool) -> None:
        import pyarrow

        super().__init__(columns, typed)
        self._types = dict.fromkeys(columns, pyarrow.null())
        self._mixed: set[str] = set()
        self._beyond_floats: set[str] = set()

    def inspect(self, row: int, cells: Mapping[str, Any]) -> None:
        import pyarrow

        for column in cells.keys() - self._mixed:
            cell, known = cells[column], self._types[column]
            if cell is None or (isinstance(cell, str) and known == pyarrow.string()):
                continue
            if isinstance(cell, int) and abs(cell) > 2**53:
                self._beyond_floats.add(column)
            try:
                if (kind := pyarrow.scalar(cell).type) != known:
                    schemas = [pyarrow.schema([(column, it)]) for it in (known, kind)]
                    kind = pyarrow.unify_schemas(schemas, promote_options="permissive").types[0]
                    self._types[column] = kind
                rounds = kind == pyarrow.float64() and column in self._beyond_floats
                fits = not rounds and "struct<>" not in str(kind)  # Parquet has no empty object
            except pyarrow.ArrowException, OverflowError:
                fits = False
            if not fits:
                self._mixed.add(column)

    @contextmanager
    def open(self, file: Path) -> Iterator[Write]:
        import pyarrow.parquet

        schema = self._schema()
        batches: list[Any] = []

        def flush() -> None:
            parquet.write_table(pyarrow.Table.from_batches(batches, schema))
            batches.clear()

        def write(records: Sequence[Record]) -> None:
            for start in range(0, len(records), self._BATCH_ROWS):
                rows = [
                    it | {name: _text(it[name]) for name in self._mixed if it[name] is not None}
                    for it in records[start : start + self._BATCH_ROWS]
                ]
                batches.append(pyarrow.RecordBatch.from_pylist(rows, schema))
                if sum(batch.nbytes for batch in batches) > self._GROUP_BYTES:
                    flush()

        with pyarrow.parquet.ParquetWriter(file, schema) as parquet:
            yield write
            flush()

    def _schema(self) -> Any:
        import pyarrow

        text, whole, real = pyarrow.string(), pyarrow.int64(), pyarrow.float64()
        evidence = pyarrow.struct({"word": text, "start": whole, "end": whole, "weight": real})
        own = dict.fromkeys(OPINION_KEYS, text) | {
            "confidence": real,
            "detection": real,
            "start": whole,
            "end": whole,
            "quote_start": whole,
            "evidence": pyarrow.list_(evidence),
        }
        return pyarrow.schema({"row": whole} | self._types | dict.fromkeys(self._mixed, text) | own)


_WRITERS: dict[str, type[Writer]] = {
    ".jsonl": JsonLinesWriter,
    ".json": JsonWriter,
    ".csv": CsvWriter,
    ".xlsx": WorkbookWriter,
    ".parquet": ParquetWriter,
}


def writer_for(file: Path) -> type[Writer]:
    if (suffix := file.suffix.lower()) not in _WRITERS:
        raise UserError(f"End the name {file.name!r} in one of: {', '.join(_WRITERS)}.")
    return _WRITERS[suffix]


def _flat(record: Record, header: Sequence[str]) -> list[Any]:
    evidence = record["evidence"]
    flat = record | {
        "evidence": ", ".join(it["word"] for it in evidence),
        "evidence_offsets": [[it["start"], it["end"]] for it in evidence] or None,
    }
    return [flat[name] for name in header]


def _text(cell: Any) -> str:
    if isinstance(cell, list | tuple | dict):
        return _json(cell)
    return str(to_jsonable_python(cell, **_JSON) if isinstance(cell, bytes | timedelta) else cell)


def _json(value: Any) -> str:
    text = to_json(value, **_JSON).decode()
    # JSON allows these raw, but many readers of lines break at them.
    return re.sub("[\x85\u2028\u2029]", lambda it: f"\\u{ord(it[0]):04x}", text)
