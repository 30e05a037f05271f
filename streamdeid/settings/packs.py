"""Settings that choose and tune the models. docs/paper-pack.md and docs/models.md explain them."""

from typing import Annotated

from pydantic import AfterValidator, Field

from streamdeid.settings.fields import Count, PathText, Table
from streamdeid.settings.flags import Flag, Group


def _pack_name(text: str) -> str:
    """A folder keeps its spelling. One that is called paper is written ./paper."""
    return name if (name := text.strip().lower()) in ("compact", "paper") else text


def _optimiser_side(side_px: int) -> int:
    if side_px not in (256, 1024):
        raise ValueError("should be 256 or 1024")
    return side_px


class PackSettings(Table):
    pack: Annotated[
        PathText,
        AfterValidator(_pack_name),
        Flag(
            Group.MODELS,
            "NAME",
            "the models that make the faces: compact, paper or a folder of your own (default: {default})",
            also_in=("evaluate",),
        ),
    ] = "compact"
    models_dir: Annotated[
        PathText | None,
        Flag(
            Group.MODELS,
            "FOLDER",
            "where model files are kept (default: $STREAMDEID_MODELS_DIR, or ~/.cache/streamdeid/models)",
            also_in=("audit", "evaluate", "models"),
        ),
    ] = None

    # The paper pack's alone.
    optimise_px: Annotated[
        int,
        AfterValidator(_optimiser_side),
        Flag(Group.MODELS, "N", "the paper pack's size while optimising: 1024, or 256 for speed (default: {default})"),
    ] = 1024
    held_rows: Count = Field(4, le=4)
    literal: bool = False
