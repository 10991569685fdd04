"""Excel workbooks."""

import warnings
import weakref
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from absazoo.data import limits
from absazoo.data.options import ReadOptions
from absazoo.data.readers.table import Table, find_header, grid_table, head_of
from absazoo.data.readers.text import File
from absazoo.errors import UserError, unknown


def read_workbook(file: File, options: ReadOptions) -> Table:
    from openpyxl import load_workbook

    with _reading(file):
        _check_expansion(file)
        stream = file.path.open("rb")  # given a path, openpyxl insists on its suffix
        weakref.finalize(file, stream.close)
        with warnings.catch_warnings(action="ignore"):  # of styles, which are not read
            book = load_workbook(stream, read_only=True, data_only=True)
        sheet = _choose_sheet(file, book.worksheets, options)
    name = f"{file.name}, sheet {sheet.title!r}"
    return grid_table(name, partial(_rows, file, sheet), options, ragged=True)


def _choose_sheet(file: File, sheets: list[Any], options: ReadOptions) -> Any:
    if options.sheet is not None:
        for sheet in sheets:
            if sheet.title.strip().casefold() == options.sheet.strip().casefold():
                return sheet
        raise unknown("sheet", options.sheet, (sheet.title for sheet in sheets))
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    headers = {sheet: find_header(head_of(_rows(file, sheet)), options) for sheet in visible}
    columns = {sheet: header[0][1] for sheet, header in headers.items() if header}
    # A cover sheet may well have the lone word "Reviews" on it.
    tables = [sheet for sheet, count in columns.items() if count > 1] or list(columns)
    if len(tables) > 1:
        raise UserError(
            f"{file.name} has reviews on several sheets: "
            f"{', '.join(repr(sheet.title) for sheet in tables)}. Choose with --set sheet=NAME."
        )
    return (tables or visible)[0]


def _rows(file: File, sheet: Any) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # some programs state a wrong size
    with _reading(file):
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > limits.SHEET_ROWS:
                raise UserError(
                    f"{file.name} has more than the limit of {limits.SHEET_ROWS:,} rows. "
                    "Save it as CSV."
                )
            # Excel escapes a carriage return, and openpyxl leaves it so.
            yield [it.replace("_x000D_", "\r") if isinstance(it, str) else it for it in row]


def _check_expansion(file: File) -> None:
    with zipfile.ZipFile(file.path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    packed = max(file.path.stat().st_size, limits.MB // 4)
    if unpacked > min(limits.WORKBOOK_BYTES, limits.WORKBOOK_EXPANSION * packed):
        raise UserError(
            f"{file.name} unpacks to {unpacked // limits.MB:,} MB. The limit is "
            f"{limits.WORKBOOK_BYTES // limits.MB:,} MB, and {limits.WORKBOOK_EXPANSION} times "
            "the file's size. Save the sheet as CSV."
        )


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part causes
        raise UserError(
            f"{file.name} is not a sound xlsx workbook ({error}). "
            "Save it again as xlsx or CSV, with no password."
        ) from error
