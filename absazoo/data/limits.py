"""The most that absazoo reads. docs/files.md states the same figures."""

MB = 1 << 20

FILE_BYTES = 2048 * MB  # also of a Parquet file once unpacked
JSON_BYTES = 256 * MB  # a JSON document is held in memory whole
LINE_CHARACTERS = 10_000_000
TEXT_CHARACTERS = 200_000
XML_DEPTH = 50
WORKBOOK_BYTES = 1024 * MB  # unpacked
WORKBOOK_EXPANSION = 200  # times its own size; workbooks of reviews reach about 20
SHEET_ROWS = 1_048_576  # Excel's own limit
CLASSES = 100
