"""Settings that choose and tune the models."""

from typing import Annotated

from pydantic import AfterValidator, Field

from streamdeid.core.choices import PACKS
from streamdeid.settings.fields import Count, PathText, Table
from streamdeid.settings.flags import Flag, Group

DEFAULT_PACK = "compact"


def _pack_name(text: str) -> str:
    """A folder keeps its spelling. One that has a pack's name is written ./NAME."""
    return name if (name := text.strip().lower()) in PACKS.names else text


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
            f"the models that make the faces: {', '.join(PACKS.names)} or a folder of your own (default: {{default}})",
            also_in=("evaluate",),
        ),
    ] = DEFAULT_PACK
    models_dir: Annotated[
        PathText | None,
        Flag(
            Group.MODELS,
            "FOLDER",
            "where model files are kept (default: $STREAMDEID_MODELS_DIR, or ~/.cache/streamdeid/models)",
            also_in=("audit", "evaluate", "models"),
        ),
    ] = None

    # Only for packs that draw with StyleGAN.
    optimise_px: Annotated[
        int,
        AfterValidator(_optimiser_side),
        Flag(Group.MODELS, "N", "StyleGAN's size while optimising: 1024, or 256 for speed (default: {default})"),
    ] = 1024
    held_rows: Count = Field(4, le=4)
    literal: bool = False
