"""Settings for whole archives, and for corrections."""

import os
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from streamdeid.settings.fields import Number, PathText, PositiveCount, Table


def _several(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Place = Annotated[PathText, AfterValidator(os.path.expanduser)]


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
