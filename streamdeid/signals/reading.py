"""The signals of one face in one frame. Directions are the picture's."""

import numpy as np

from streamdeid.core.regions import Region
from streamdeid.media import Frame
from streamdeid.signals.iris import sideways_gaze
from streamdeid.vision.mesh.fitting import MeshFitter, Surroundings
from streamdeid.vision.mesh.geometry import head_pose
from streamdeid.vision.weights import WEIGHTS

POSE = ("yaw_degrees", "pitch_degrees", "roll_degrees")
# Each is a sum of the mesh's expression scores, by their numbers in MediaPipe's list. Both sides of the face count
# alike, since the difference between them is a mark of the person.
SCORES = {
    "gaze_up": {17: 0.5, 18: 0.5, 11: -0.5, 12: -0.5},
    "smile": {44: 0.5, 45: 0.5},
    "jaw_open": {25: 1.0},
}
# At rest these describe the shape of a face and not its expression, so only their changes are given out.
CHANGES = {
    "blink_change": {9: 0.5, 10: 0.5},
    "squint_change": {19: 0.5, 20: 0.5},
    "inner_brow_raise_change": {3: 1.0},
    "outer_brow_raise_change": {4: 0.5, 5: 0.5},
    "brow_lower_change": {1: 0.5, 2: 0.5},
}
SIGNALS = (*POSE, "gaze_right", *SCORES, *CHANGES)
_SMALLEST_FACE_PX = 24
_REACH = 1.5  # of a face's size, from its centre


class SignalReader:
    def __init__(self) -> None:
        self.fitter = MeshFitter()
        with np.load(WEIGHTS / "generator.npz") as arrays:
            self._frontal = arrays["frontal"]

    def read(self, frame: Frame, face: Region) -> list[float] | None:
        """SIGNALS, with their resting levels still in. Each frame is read by itself, so nothing is smoothed."""
        if face.size_px < _SMALLEST_FACE_PX:
            return None
        surroundings = Surroundings.read(frame, face.centre_px, _REACH * face.size_px)
        if (mesh := self.fitter.fit(surroundings, face, None)) is None:
            return None
        mixes = (SCORES | CHANGES).values()
        scores = (sum(weight * float(mesh.expression[at]) for at, weight in mix.items()) for mix in mixes)
        return [
            *angles_degrees(head_pose(mesh.points_px, self._frontal)[0]),
            sideways_gaze(surroundings, mesh),
            *scores,
        ]


def angles_degrees(rotation: np.ndarray) -> list[float]:
    """From facing the camera: a nod up, then a turn to the right, then a clockwise roll about the camera's axis.

    The axes point right, down and away. With the roll last, a turned picture changes nothing else.
    """
    yaw = np.arcsin(rotation[2, 0].clip(-1, 1))
    pitch = -np.arctan2(rotation[2, 1], rotation[2, 2])
    roll = np.arctan2(rotation[1, 0], rotation[0, 0])
    return [float(angle) for angle in np.degrees([yaw, pitch, roll])]
