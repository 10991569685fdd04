"""Sources whose rows name their own fields: JSON, JSON Lines, Parquet and Python's objects."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from absazoo.data import limits
from absazoo.data.cells import is_blank
from absazoo.data.columns import header_likeness
from absazoo.data.options import ReadOptions
from absazoo.data.problems import Problems, quoted
from absazoo.data.readers.table import Row, Table, distinct_names
from absazoo.data.readers.text import File
from absazoo.errors import UserError

Items = Callable[[Problems], Iterable[tuple[str, Any]]]  # each with its place

_BATCH_ROWS = 1024


def read_jsonl(file: File, options: ReadOptions) -> Table:
    def items(problems: Problems) -> Iterator[tuple[str, Any]]:
        for number, line in enumerate(file.lines(), 1):
            place = f"{file.name}, line {number}"
            try:
                if line.strip():
                    yield place, json.loads(line, strict=False)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", error)
                problems.add(f"{place}: not JSON ({reason}). Write one whole object on each line.")

    return _table(file.name, items, options)


def read_json(file: File, options: ReadOptions) -> Table:
    if file.path.stat().st_size > limits.JSON_BYTES:
        raise UserError(
            f"{file.name} is larger than the limit of {limits.JSON_BYTES // limits.MB} MB for "
            "JSON. Save it as JSON Lines, with one object on each line."
        )
    try:
        with file.path.open(encoding=file.encoding) as stream:
            document = json.loads(stream.read().removeprefix("\ufeff"), strict=False)
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":  # JSON Lines is often named .json
            return read_jsonl(file, options)
        raise UserError(f"{file.name} is not JSON ({error}). Correct it there.") from error
    records = _records_in(document, options)
    return _table(file.name, lambda _: _numbered(f"{file.name}, record", records, 1), options)


def read_parquet(file: File, options: ReadOptions) -> Table:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    def damaged(error: Exception) -> UserError:
        return UserError(f"{file.name} is not a sound Parquet file ({error}). Export it again.")

    def records() -> Iterator[dict[str, Any]]:
        try:
            for batch in parquet.iter_batches(_BATCH_ROWS, use_threads=False):
                yield from batch.to_pylist()
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise damaged(error) from error

    try:
        parquet = ParquetFile(file.path, buffer_size=limits.MB, pre_buffer=False)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise damaged(error) from error
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    if sum(group.total_byte_size for group in groups) > limits.FILE_BYTES:
        raise UserError(
            f"{file.name} unpacks to more than the limit of "
            f"{limits.FILE_BYTES // limits.MB:,} MB. Split it into several files."
        )
    columns = parquet.schema_arrow.names
    return Table(file.name, columns, lambda _: _numbered(f"{file.name}, row", records(), 1))


def read_objects(source: Any, options: ReadOptions) -> Table:
    """A data frame, or any iterable of strings or dicts. Rows count from 0, as Python's do."""
    pandas = sys.modules.get("pandas")  # whoever has a data frame has imported it
    if pandas and isinstance(source, pandas.DataFrame):
        columns = distinct_names(source.columns)
        records = partial(_frame_records, source, columns)
        return Table("the data frame", columns, lambda _: _numbered("row", records(), 0))
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise UserError(f"Give a path, a list or a data frame, not {quoted(source)}.")
    items = _records_in(dict(source), options) if isinstance(source, Mapping) else list(source)
    return _table("the list", lambda _: _numbered("item", items, 0), options)


def _frame_records(frame: Any, columns: list[str]) -> Iterator[dict[str, Any]]:
    for start in range(0, len(frame), _BATCH_ROWS):
        part = frame.iloc[start : start + _BATCH_ROWS]
        for row in part.astype(object).where(part.notna(), None).to_numpy().tolist():
            yield dict(zip(columns, map(_plain, row), strict=True))


def _plain(cell: Any) -> Any:
    """NumPy's arrays and numbers, and pandas' missing value, as Python's."""
    if (pandas := sys.modules.get("pandas")) and cell is pandas.NA:
        return None
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _records_in(document: Any, options: ReadOptions) -> list[Any]:
    """A list of records; or an object that wraps one, keys them, holds columns, or is one."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    lists = [it for it in values if isinstance(it, list) and it and isinstance(it[0], dict)]
    texts = [it for key, it in document.items() if header_likeness([key], options)]
    if texts and isinstance(texts[0], str):
        return [document]
    if len(lists) == 1 and (not texts or texts[0] is lists[0]):
        return lists[0]
    if texts and all(isinstance(it, list | dict) for it in values):
        records: dict[Any, dict[str, Any]] = {}
        for name, column in document.items():
            for index, cell in column.items() if isinstance(column, dict) else enumerate(column):
                records.setdefault(index, {})[name] = cell
        return list(records.values())
    return values if all(isinstance(it, dict) for it in values) else [document]


def _numbered(prefix: str, items: Iterable[Any], first: int) -> Iterator[tuple[str, Any]]:
    return ((f"{prefix} {number}", item) for number, item in enumerate(items, first))


def _table(name: str, items: Items, options: ReadOptions) -> Table:
    """The columns are the fields that any record has."""
    text_column = options.text_column or "text"

    def records(problems: Problems) -> Iterator[Row]:
        for place, item in items(problems):
            item = _plain(item)
            if isinstance(item, Mapping):
                yield place, {str(key): _plain(cell) for key, cell in item.items()}
            elif isinstance(item, str):
                yield place, {text_column: item}
            elif not isinstance(item, Iterable):
                yield place, {} if is_blank(item) else {text_column: item}
            else:
                problems.add(f"{place}: {quoted(item)} is not a text or an object. Make it one.")

    empty = dict.fromkeys(key for _, cells in records(Problems()) for key in cells)
    empty = empty or {text_column: None}
    return Table(name, list(empty), lambda it: ((at, empty | row) for at, row in records(it)))
