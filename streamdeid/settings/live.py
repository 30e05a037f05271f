"""Settings for cameras and streams."""

import os
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from streamdeid.settings.fields import Keyword, PathText, Seconds, Table, duration_seconds
from streamdeid.settings.flags import Flag, Group
from streamdeid.settings.retention import Age, Gigabytes

ANY_CERTIFICATE = "any"


def _duration(value: Any) -> Any:
    if not isinstance(value, str) or not re.search(r"[^\d:.\s]", value):
        return value
    if (seconds := duration_seconds(value)) is None:
        raise ValueError("should be a length of time, such as 90s, 10m, 12h or 7d")
    return seconds


def _host_and_port(text: str) -> str:
    match = re.fullmatch(r"((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\da-fA-F:]+\]):(\d{1,5})", text := text.strip())
    if not match or not 0 < int(match[2]) < 2**16:
        raise ValueError("should be HOST:PORT, such as 127.0.0.1:9464")
    return text


def _any_or_path(text: str) -> str:
    return ANY_CERTIFICATE if text.strip().lower() == ANY_CERTIFICATE else os.path.expanduser(text)  # noqa: PTH111


Duration = Annotated[Seconds, BeforeValidator(_duration)]


class LiveSettings(Table):
    transport: Annotated[
        Literal["tcp", "udp"],
        Keyword,
        Flag(Group.CAMERAS, "NAME", "how an RTSP camera is read: tcp or udp (default: {default})"),
    ] = "tcp"
    trust_certificate: Annotated[
        Annotated[PathText, AfterValidator(_any_or_path)] | None,
        Flag(
            Group.CAMERAS,
            "FILE.pem",
            "for rtsps:// and https://, trust only the certificates in this file; any skips the check and its warning",
        ),
    ] = None
    record: Annotated[PathText | None, Flag(Group.CAMERAS, "FOLDER", "also record, beside an rtsp:// output")] = None
    segment: Annotated[
        Duration, Flag(Group.CAMERAS, "TIME", "the length of each recording (default: {default:g}s)")
    ] = Field(600.0, ge=1)
    retain: Annotated[
        Age | None, Flag(Group.CAMERAS, "TIME", "delete this camera's recordings at this age, as in 90min, 12h or 30d")
    ] = None
    retain_gb: Annotated[
        Gigabytes | None,
        Flag(Group.CAMERAS, "N", "delete its oldest recordings beyond this many gigabytes"),
    ] = None
    max_wait: Annotated[
        Duration,
        Flag(Group.CAMERAS, "TIME", "drop a frame that has waited this long for its turn (default: {default:g}s)"),
    ] = Field(1.0, ge=0.1, le=10)
    stall_after: Annotated[
        Duration, Flag(Group.CAMERAS, "TIME", "reconnect after this long a silence (default: {default:g}s)")
    ] = Field(5.0, ge=0.5, le=600)
    metrics: Annotated[
        Annotated[str, AfterValidator(_host_and_port)] | None,
        Flag(Group.CAMERAS, "HOST:PORT", "serve Prometheus metrics there"),
    ] = None
