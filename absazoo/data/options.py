"""How to read a user's file. Whatever is left unset is recognised from the file itself."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Format = Literal["csv", "xlsx", "json", "jsonl", "parquet", "xml", "three-line", "lines"]
Name = Annotated[str, Field(coerce_numbers_to_str=True)]  # `--set sheet=2024` arrives as a number


class ReadOptions(BaseModel):
    """A column option set to "" says that the file has no such column."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    text_column: Name | None = None
    aspect_column: Name | None = None
    label_column: Name | None = None
    start_column: Name | None = None
    end_column: Name | None = None
    group_column: Name | None = None  # the review, whose sentences stay in one split
    category_columns: list[Name] | None = None  # of a wide table
    label_map: dict[Name, Name] | None = None  # a label mapped to "" is dropped
    sheet: Name | None = None
    encoding: Name | None = None
    format: Format | None = None

    @field_validator("category_columns", mode="before")
    @classmethod
    def _split_names(cls, value: Any) -> Any:
        return value.split(",") if isinstance(value, str) else value

    @field_validator("label_map", mode="before")
    @classmethod
    def _split_pairs(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        pairs = [pair.replace("=", ":").rpartition(":") for pair in value.split(",")]
        if not all(colon for _, colon, _ in pairs):
            raise ValueError("write it as 0:negative,1:neutral,2:positive")
        return {old: new for old, _, new in pairs}

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, value: str | None) -> str | None:
        try:
            "".encode("utf-8" if value is None else value)
        except LookupError:
            raise ValueError("use a name such as utf-8, cp1250 or shift_jis") from None
        return value
