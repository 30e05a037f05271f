"""Where one camera is published and recorded, from what the user typed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from streamdeid.errors import StreamdeidError
from streamdeid.live.address import Address, is_address, parse_address
from streamdeid.media import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from streamdeid.settings import Settings


def plan_outputs(name: str, places: list[str | Path], settings: Settings) -> dict[str, Address | Path]:
    """As `CameraPlan.outputs` holds them."""
    if any(re.search(r"[,;\s]rtsps?://", str(place).strip(), re.IGNORECASE) for place in places):
        raise StreamdeidError('write several outputs as a list, each in its own quotes: ["A", "B"]')
    addresses = [parse_address(str(place), "the output's address") for place in places if is_address(place)]
    if any(address.format != "rtsp" for address in addresses):
        raise StreamdeidError("the output's address should start with rtsp://")
    folders = [str(place) for place in places if not is_address(place)]
    if settings.record:
        if folders:
            raise StreamdeidError("the output and record both name a folder; give one of them")
        if is_address(settings.record):
            raise StreamdeidError("record takes a folder; give an address as the output")
        folders = [settings.record]
    if not folders and (settings.retain or settings.retain_gb):
        raise StreamdeidError("there is a limit for recordings, but no folder to record in; set record")
    outputs = _by_part("publish", addresses) | _by_part("record", [_stem(name, folder) for folder in folders])
    if len(set(map(identity_of, outputs.values()))) < len(outputs):
        raise StreamdeidError("one output is listed twice")
    return outputs


def _by_part(kind: str, places: Sequence[Address | Path]) -> dict[str, Address | Path]:
    return {kind if number == 1 else f"{kind}_{number}": place for number, place in enumerate(places, 1)}


def _stem(name: str, folder: str) -> Path:
    path = Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's raises for an unknown user)
    if path.suffix.lower() == ".mp4":
        return path.with_suffix("")
    if path.suffix.lower() in VIDEO_SUFFIXES | PICTURE_SUFFIXES:
        raise StreamdeidError(f"{path}: a camera is recorded as MP4; give a folder, or FOLDER/NAME.mp4")
    return path / name


def identity_of(place: Address | Path) -> str | Path:
    """Equal for two spellings of one place."""
    return place.url if isinstance(place, Address) else place.resolve()
