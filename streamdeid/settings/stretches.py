"""Stretches of time, as in 1:30-1:45."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError

from streamdeid.settings.fields import Seconds

Stretch = tuple[float, float]  # its start and its end, in seconds
_PAIR = TypeAdapter(tuple[Seconds, Seconds])
_DASH = re.compile("[-\N{EN DASH}]")
_LONGEST_SECONDS = 1e9


def _stretch(value: Any) -> Stretch:
    try:
        start, end = _PAIR.validate_python(_DASH.split(value) if isinstance(value, str) else value)
    except ValidationError:
        raise ValueError("should be START-END, such as 12-15.5 or 1:30-1:45") from None
    if not start < end < _LONGEST_SECONDS:
        raise ValueError("should end after it starts")
    return start, end


def _listed(value: Any) -> list[Stretch]:
    given = value if isinstance(value, list | tuple) else [value]
    return [_stretch(part) for each in given for part in (each.split(",") if isinstance(each, str) else [each])]


def merged(stretches: Iterable[Stretch]) -> tuple[Stretch, ...]:
    """In order, with those that overlap made one."""
    apart: list[Stretch] = []
    for start, end in sorted(stretches):
        if apart and start <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(apart[-1][1], end)
        else:
            apart.append((start, end))
    return tuple(apart)


Stretches = Annotated[tuple[Stretch, ...], BeforeValidator(_listed), AfterValidator(merged)]
