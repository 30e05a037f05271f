"""The limits at which recordings are deleted. A misreading loses data, so a value with two readings is refused."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from streamdeid.settings.fields import FloatFromFile, Number, Seconds, duration_seconds

_AGES = "90min, 12h, 30d (a month) or 365d (a year)"


def _age(value: Any) -> Any:
    """A float from Python is seconds, which is how Settings holds the age and how a report gives it."""
    if isinstance(value, int | FloatFromFile) or (isinstance(value, str) and not re.search("[A-Za-z]", value)):
        raise ValueError(f"should have its unit, such as {_AGES}")
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"[\d.]+ ?M", value.strip()):  # a small m has always been documented as minutes
        raise ValueError(f"should not end in M, which could mean minutes or months; write it like {_AGES}")
    if (seconds := duration_seconds(value)) is None:
        raise ValueError(f"should be a length of time, such as {_AGES}")
    _refuse_thousands_mark(value)
    return seconds


def _at_least_a_minute(seconds: float) -> float:
    if seconds < 60:  # 30, meant as days, would wipe the archive at once
        raise ValueError("should be a minute or more, with its unit, such as 12h or 30d")
    return seconds


def _gigabytes(value: Any) -> Any:
    if isinstance(value, str) and re.search(r"[A-Za-z]$|,", value.strip()):
        raise ValueError("should be a plain number of gigabytes, such as 0.5, 500 or 2000")
    if isinstance(value, str | FloatFromFile):
        _refuse_thousands_mark(value.text if isinstance(value, FloatFromFile) else value)
    return value


def _refuse_thousands_mark(text: str) -> None:
    """In much of the world, 2.000 is two thousand."""
    if match := re.fullmatch(r"([1-9]\d{0,2})\.(\d{3})( ?[A-Za-z]*)", text.strip()):
        whole, part, unit = match.groups()
        plain, decimal = f"{whole}{part}{unit}", f"{whole}.{part}0{unit}"
        raise ValueError(f"should be written {plain} or {decimal}, since a point before three digits could mean either")


Age = Annotated[Seconds, BeforeValidator(_age), AfterValidator(_at_least_a_minute)]
Gigabytes = Annotated[Number, Field(gt=0), BeforeValidator(_gigabytes)]
