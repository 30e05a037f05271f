"""Where a head's FFHQ square lies, smoothed along a track. Points are complex numbers: x + iy, in pixels."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Square:
    centre_px: complex
    across_px: complex  # from its left edge to its right

    @classmethod
    def around(cls, five_px: np.ndarray) -> "Square":
        """As FFHQ's photos were cut (Karras et al. 2019). The mouth keeps the size right when the head turns."""
        left_eye, right_eye, _, *mouth_corners = five_px @ (1, 1j)
        eyes, eye_to_eye = (left_eye + right_eye) / 2, right_eye - left_eye
        down = np.mean(mouth_corners) - eyes
        direction = eye_to_eye - 1j * down
        side_px = max(4 * abs(eye_to_eye), 3.6 * abs(down))
        return cls(complex(eyes + 0.1 * down), complex(direction / abs(direction) * side_px))

    def smoothed(self, previous: "Square") -> "Square":
        """Small changes are landmark noise or speech, and would make the whole head shake. Large ones pass at once."""
        shift, turn = self.centre_px - previous.centre_px, self.across_px - previous.across_px
        shift_gain = min(1, max(0.3, abs(shift) / (0.015 * self.side_px)))
        turn_gain = min(1, max(0.15, abs(turn) / (0.08 * self.side_px)))
        return Square(previous.centre_px + shift * shift_gain, previous.across_px + turn * turn_gain)

    @property
    def side_px(self) -> float:
        return abs(self.across_px)

    @property
    def to_picture(self) -> np.ndarray:
        """2 x 3, from the unit square to pixels."""
        columns = np.array([self.across_px, 1j * self.across_px, self.centre_px - (0.5 + 0.5j) * self.across_px])
        return np.stack([columns.real, columns.imag])

    def locate(self, points_px: np.ndarray) -> np.ndarray:
        """N x 2 pixels, in the unit square's coordinates."""
        inside = (points_px @ (1, 1j) - self.centre_px) / self.across_px + (0.5 + 0.5j)
        return np.c_[inside.real, inside.imag]
