"""Settings for cameras and streams."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from streamdeid.settings.fields import Keyword, Number, PathText, Seconds, Table
from streamdeid.settings.flags import Flag, Group

_UNIT_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def _span(value: Any) -> Any:
    if not isinstance(value, str) or not re.search(r"[^\d:.\s]", value):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", value.strip().lower())
    if not match or match[2] not in _UNIT_SECONDS:
        raise ValueError("should be a length of time, such as 90s, 10m, 12h or 7d")
    return float(match[1]) * _UNIT_SECONDS[match[2]]


def _at_least_a_minute(seconds: float) -> float:
    if seconds < 60:  # 30, meant as days, would wipe the archive at once
        raise ValueError("should be a minute or more, with its unit, such as 12h or 30d")
    return seconds


def _with_unit(value: Any) -> Any:
    if isinstance(value, int) or (isinstance(value, str) and not re.search("[A-Za-z]", value)):
        raise ValueError('should have its unit, such as "12h" or "30d"')
    return value


def _host_and_port(text: str) -> str:
    match = re.fullmatch(r"((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\da-fA-F:]+\]):(\d{1,5})", text := text.strip())
    if not match or not 0 < int(match[2]) < 2**16:
        raise ValueError("should be HOST:PORT, such as 127.0.0.1:9464")
    return text


Span = Annotated[Seconds, BeforeValidator(_span)]
Age = Annotated[Span, BeforeValidator(_with_unit), AfterValidator(_at_least_a_minute)]


class LiveSettings(Table):
    transport: Annotated[
        Literal["tcp", "udp"],
        Keyword,
        Flag(Group.CAMERAS, "NAME", "how an RTSP camera is read: tcp or udp (default: {default})"),
    ] = "tcp"
    record: Annotated[PathText | None, Flag(Group.CAMERAS, "FOLDER", "also record, beside an rtsp:// output")] = None
    segment: Annotated[Span, Flag(Group.CAMERAS, "TIME", "the length of each recording (default: {default:g}s)")] = (
        Field(600.0, ge=1)
    )
    retain: Annotated[
        Age | None, Flag(Group.CAMERAS, "TIME", "delete this camera's recordings at this age, as in 12h or 30d")
    ] = None
    retain_gb: Annotated[
        Annotated[Number, Field(gt=0)] | None,
        Flag(Group.CAMERAS, "N", "delete its oldest recordings beyond this many gigabytes"),
    ] = None
    max_wait: Annotated[
        Span, Flag(Group.CAMERAS, "TIME", "drop a frame that has waited this long for its turn (default: {default:g}s)")
    ] = Field(1.0, ge=0.1, le=10)
    stall_after: Annotated[
        Span, Flag(Group.CAMERAS, "TIME", "reconnect after this long a silence (default: {default:g}s)")
    ] = Field(5.0, ge=0.5, le=600)
    metrics: Annotated[
        Annotated[str, AfterValidator(_host_and_port)] | None,
        Flag(Group.CAMERAS, "HOST:PORT", "serve Prometheus metrics there"),
    ] = None
