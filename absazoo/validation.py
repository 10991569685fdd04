"""Checking a user's settings against a pydantic model."""

from typing import Any

from pydantic import BaseModel, ValidationError

from absazoo.errors import UserError, unknown


def validated[Settings: BaseModel](kind: type[Settings], values: dict[str, Any]) -> Settings:
    """Build `kind` from a user's values, or say what is wrong with them."""
    for key in values.keys() - kind.model_fields.keys():
        raise unknown("setting", key, kind.model_fields)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        reasons: dict[str, list[str]] = {}
        for problem in error.errors():
            subject = (
                f"{problem['loc'][0]} = {problem['input']!r}" if problem["loc"] else "settings"
            )
            reasons.setdefault(subject, []).append(problem["msg"])
        lines = (f"Bad {subject}: {'; or '.join(found)}." for subject, found in reasons.items())
        raise UserError("\n".join(lines)) from error
