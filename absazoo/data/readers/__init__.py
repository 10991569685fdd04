"""File readers: every source of reviews opens as a `Table`."""

import os
import re
import sys
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from absazoo.data import limits
from absazoo.data.options import Format, ReadOptions
from absazoo.data.readers.delimited import find_dialect, read_csv, read_lines
from absazoo.data.readers.objects import read_json, read_jsonl, read_objects, read_parquet
from absazoo.data.readers.semeval import read_semeval
from absazoo.data.readers.table import Table
from absazoo.data.readers.text import File
from absazoo.data.readers.three_line import PLACEHOLDER, read_three_line
from absazoo.data.readers.workbook import read_workbook
from absazoo.errors import UserError

_READERS: dict[Format, Callable[[File, ReadOptions], Table]] = {
    "csv": read_csv,
    "xlsx": read_workbook,
    "json": read_json,
    "jsonl": read_jsonl,
    "parquet": read_parquet,
    "xml": read_semeval,
    "three-line": read_three_line,
    "lines": read_lines,
}
_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xml": "xml",
}
_BY_SIGNATURE: dict[bytes, Format] = {b"PK\x03\x04": "xlsx", b"PAR1": "parquet"}
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".zip", ".gz")


def open_table(source: Any, options: ReadOptions) -> Table:
    """`source` is a path, "-" for standard input, a list of strings or dicts, or a data frame."""
    if not isinstance(source, str | os.PathLike):
        return read_objects(source, options)
    try:
        file = _file(os.fspath(source), options)
        return _READERS[options.format or _format_of(file, options)](file, options)
    except OSError as error:
        raise UserError(f"Could not read {source}: {error.strerror}. Check the path.") from error


def user_path(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises on "~$book.xlsx")


def _file(name: str, options: ReadOptions) -> File:
    if name == "-":
        return _spooled(sys.stdin.buffer, "standard input", options)
    path = user_path(name)
    if not path.is_file():  # a pipe; or nothing, and then opening it says why
        with path.open("rb") as stream:
            return _spooled(stream, name, options)
    _check_size(name, path.stat().st_size)
    return File(path, name, options.encoding)


def _spooled(stream: IO[bytes], name: str, options: ReadOptions) -> File:
    """A copy on disk of what can be read only once."""
    with tempfile.NamedTemporaryFile(prefix="absazoo-", delete=False) as copy:
        file = File(Path(copy.name), name, options.encoding)
        weakref.finalize(file, file.path.unlink, missing_ok=True)
        while chunk := stream.read(limits.MB):
            copy.write(chunk)
            _check_size(name, copy.tell())
    return file


def _check_size(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise UserError(
            f"{name} is larger than the limit of {limits.FILE_BYTES // limits.MB:,} MB. "
            "Split it into several files."
        )


def _format_of(file: File, options: ReadOptions) -> Format:
    suffix = file.path.suffix.lower()
    if suffix in _NOT_READ:
        raise UserError(f"{file.name}: {suffix} files are not read. Save it as xlsx or CSV.")
    with file.path.open("rb") as stream:
        start = stream.read(4)
    if known := _BY_SIGNATURE.get(start) or _BY_SUFFIX.get(suffix):
        return "json" if known == "jsonl" and start.startswith(b"[") else known
    lines = filter(None, map(str.strip, file.lines()))
    first, second = next(lines, ""), next(lines, "")
    if re.match(r"<(\?xml|sentences\b|reviews\b)", first, re.IGNORECASE):
        return "xml"
    if first.startswith('{"') and second.startswith("{"):
        return "jsonl"
    if re.match(r'(\[\s*)?\{\s*"[^"]*"\s*:|\[\s*"[^"]*"\s*[,\]]', first + second):
        return "json"
    if PLACEHOLDER in first:
        return "three-line"
    return "csv" if options.text_column or _has_header(file, options) else "lines"


def _has_header(file: File, options: ReadOptions) -> bool:
    """On the first line; or, where tabs show that this is no plain text, under a title."""
    dialect = find_dialect(file, options, within=10)
    return bool(find_dialect(file, options, within=1) or (dialect and dialect["delimiter"] == "\t"))
