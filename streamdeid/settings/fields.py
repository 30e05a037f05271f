"""The kinds of value that a setting can hold, read the same way from flags and from files."""

import datetime
import os
import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_DECIMAL = r"(\d+(?:\.\d*)?|\.\d+)"
_UNIT_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


class FloatFromFile(float):
    """A config's decimal number, with its spelling, for settings that must tell 2.000 from 2.0."""

    def __init__(self, text: str) -> None:
        self.text = text


def duration_seconds(text: str) -> float | None:
    """Of a number with one unit, such as 12h. None for any other text."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", text.strip().lower())
    return float(match[1]) * _UNIT_SECONDS[match[2]] if match and match[2] in _UNIT_SECONDS else None


def _seconds(value: Any) -> Any:
    if isinstance(value, datetime.time):  # TOML reads an unquoted 00:01:30 as a time of day
        value = value.isoformat()
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if re.fullmatch(rf"(\d+:){{0,2}}{_DECIMAL}s?", text):
        parts = text.rstrip("s").split(":")
    elif text and (units := re.fullmatch(rf"(?:{_DECIMAL} ?h ?)?(?:{_DECIMAL} ?m(?:in)? ?)?(?:{_DECIMAL} ?s)?", text)):
        parts = list(units.groups("0"))
    else:
        raise ValueError("should be seconds, MM:SS, HH:MM:SS or with units, such as 90, 1:30.5 or 1m30s")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def _length(value: Any) -> str:
    if not re.fullmatch(r"\d+|\d+(\.\d+)? ?%", text := str(value).strip()):
        raise ValueError('should be whole pixels, such as 120, or a share of the frame, such as "12.5%"')
    return text


def _plain_number(value: Any) -> Any:
    if isinstance(value, bool):  # true would be taken for 1, which as a similarity hides nobody
        raise ValueError("should be a number")
    return float(value) if isinstance(value, FloatFromFile) else value


def _path_text(value: Any) -> Any:
    if isinstance(value, str) and not value.strip():  # an unset shell variable must not mean the current folder
        raise ValueError("should name something")
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _keyword(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Seconds = Annotated[float, BeforeValidator(_seconds), BeforeValidator(_plain_number), Field(ge=0)]
Length = Annotated[str, BeforeValidator(_length)]
Number = Annotated[float, BeforeValidator(_plain_number), Field(ge=0)]
Count = Annotated[int, BeforeValidator(_plain_number), Field(ge=0)]
PositiveCount = Annotated[int, BeforeValidator(_plain_number), Field(ge=1)]
PathText = Annotated[str, BeforeValidator(_path_text)]
Keyword = BeforeValidator(_keyword)


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
