"""One region in one frame, as a track file keeps it."""

import base64
import zlib
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator, Field

from streamdeid.core.regions import Region
from streamdeid.settings.fields import Count

KEPT, REPLACED = "kept", "replaced"  # any other outcome is the reason for a mask
_MOST_MATTE_CELLS = 2**23
Pixels = Annotated[float, Field(ge=-1e6, le=1e6)]
Corners = tuple[Pixels, Pixels, Pixels, Pixels]


def matte_text(matte: np.ndarray | None) -> str:
    """WIDTHxHEIGHT: and then its flags row by row, as bits, deflated, in Base64."""
    if matte is None:
        return ""
    return f"{matte.shape[1]}x{matte.shape[0]}:{base64.b64encode(zlib.compress(np.packbits(matte).tobytes())).decode()}"


def matte_from(text: str) -> np.ndarray | None:
    if not text:
        return None
    try:
        size, _, content = text.partition(":")
        width, height = map(int, size.split("x"))
        if min(width, height) < 1 or width * height > _MOST_MATTE_CELLS:
            raise ValueError
        packed = zlib.decompressobj().decompress(base64.b64decode(content, validate=True), -(-width * height // 8))
        return np.unpackbits(np.frombuffer(packed, np.uint8))[: width * height].reshape(height, width) > 0
    except (ValueError, zlib.error):
        raise ValueError("the matte is damaged; remove it to cover the whole box") from None


def _readable(text: str) -> str:
    matte_from(text)
    return text


class Row(NamedTuple):
    frame: Count
    left: Pixels
    top: Pixels
    right: Pixels
    bottom: Pixels
    roll: float = 0.0
    score: float = 0.0
    outcome: str = ""  # what the last render did: for the reviewer's eyes, and never obeyed
    matte: Annotated[str, AfterValidator(_readable)] = ""

    @classmethod
    def of(cls, frame: int, region: Region) -> "Row":
        left, top, right, bottom = region.box_px.round(2).tolist()
        roll, score = round(float(region.roll), 3), round(float(region.score), 3)
        return cls(frame, left, top, right, bottom, roll, score, matte=matte_text(region.matte))

    @property
    def corners(self) -> Corners:
        return self.left, self.top, self.right, self.bottom

    @property
    def stored(self) -> list[float | str]:
        """Without a matte it is as in version 1."""
        return list(self if self.matte else self[:-1])

    def region(self, kind: str) -> Region:
        return Region(np.array(self.corners), self.roll, self.score, kind=kind, matte=matte_from(self.matte))
