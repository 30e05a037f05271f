"""Settings that choose and tune the models. docs/paper-pack.md and docs/models.md explain them."""

from typing import Annotated

from pydantic import AfterValidator, Field

from streamdeid.settings.fields import Count, PathText, Table


def _pack_name(text: str) -> str:
    """A folder keeps its spelling. One that is called paper is written ./paper."""
    return name if (name := text.strip().lower()) in ("compact", "paper") else text


def _optimiser_side(side_px: int) -> int:
    if side_px not in (256, 1024):
        raise ValueError("should be 256 or 1024")
    return side_px


class PackSettings(Table):
    pack: Annotated[PathText, AfterValidator(_pack_name)] = "compact"
    models_dir: PathText | None = None

    # The paper pack's alone.
    optimise_px: Annotated[int, AfterValidator(_optimiser_side)] = 1024
    held_rows: Count = Field(4, le=4)
    literal: bool = False
