"""Settings for whole archives, and for corrections."""

import os
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from streamdeid.settings.fields import Number, PositiveCount, Table


def _place(value: Any) -> Any:
    if value == "":  # an unset shell variable, which would switch the option off without a word
        raise ValueError("should name a file or folder")
    return os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value  # noqa: PTH111


def _several(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Place = Annotated[str, BeforeValidator(_place)]


class ReleaseSettings(Table):
    jobs: PositiveCount | None = Field(None, le=1024)
    ray: str | None = Field(None, min_length=1)
    private: Place | None = None
    neutral_names: bool = False

    audit: bool = False
    coverage_only: bool = False
    recogniser: str = "sface"
    match_cosine: Number | None = Field(None, gt=0, lt=1)
    keep: Annotated[tuple[Place, ...], BeforeValidator(_several)] = ()
    pseudonyms: Place | None = None

    save_tracks: Place | None = None
    tracks: Place | None = None
