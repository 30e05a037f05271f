"""A rectangle that a person has asked to be painted over."""

import bisect
import itertools
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer, model_validator

from streamdeid.corrections.rows import Corners, Pixels
from streamdeid.settings.fields import Count

KeyFrame = tuple[Count, Pixels, Pixels, Pixels, Pixels]  # the frame, and then left, top, right, bottom


class Box(BaseModel):
    """It moves at an even pace from one key frame to the next, and stands still before the first and after the last.

    Version 1 has `box_px` and `last_box_px` instead, which are key frames at its two ends.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    first_frame: Count
    last_frame: Count
    box_px: Corners | None = None
    last_box_px: Corners | None = None
    key_frames: list[KeyFrame] = []

    @property
    def keys(self) -> list[KeyFrame]:
        """In whichever form they were given."""
        if self.box_px is None:
            return self.key_frames
        if self.last_box_px is None or self.last_frame == self.first_frame:
            return [(self.first_frame, *self.box_px)]
        return [(self.first_frame, *self.box_px), (self.last_frame, *self.last_box_px)]

    def at(self, frame: int) -> np.ndarray:
        keys = self.keys
        following = bisect.bisect(keys, frame, key=lambda key: key[0])
        before, after = keys[max(0, following - 1)], keys[min(following, len(keys) - 1)]
        share = (frame - before[0]) / (after[0] - before[0]) if after[0] > before[0] else 0
        return np.array(before[1:]) * (1 - share) + np.array(after[1:]) * share

    @model_validator(mode="after")
    def _check(self) -> Self:
        keys = self.key_frames
        if bool(keys) == bool(self.box_px) or (keys and self.last_box_px):
            raise ValueError("should have either box_px or key_frames")
        if any(one[0] >= other[0] for one, other in itertools.pairwise(keys)):
            raise ValueError("its key frames must rise")
        if len(keys) == 1 or [key[0] for key in keys] == [self.first_frame, self.last_frame]:  # version 1 can hold it
            self.box_px, self.last_box_px, self.key_frames = keys[0][1:], keys[1][1:] if keys[1:] else None, []
        return self

    @model_serializer(mode="wrap")
    def _in_one_form(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        unused = ("box_px", "last_box_px") if self.key_frames else ("key_frames",)
        return {key: value for key, value in dump(self).items() if key not in unused}
