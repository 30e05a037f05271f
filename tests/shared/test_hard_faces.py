"""Real profiles, which cannot be drawn onto the test faces."""

import numpy as np

from pipelines.training import data
from streamdeid import Anonymiser, Settings
from tests.faces import is_untouched
from tests.shared.material import needs_shared

pytestmark = needs_shared
INNER_FACE = np.array([46, 52, 82, 100])  # beside a profile, a wider box holds background, which rightly stays


def test_held_out_faces_in_profile_are_covered():
    rows = [row for row in data.face_index()[: data.HELD_OUT_FACES] if abs(float(row["yaw"])) >= 0.4][:30]
    anonymiser, exposed = Anonymiser(Settings(detector="embedded", seed=0)), []
    for row in rows:
        picture = data.indexed_face(row)
        anonymiser.reset()
        if is_untouched(picture, anonymiser.process(picture), INNER_FACE):
            exposed.append(row["member"])
    assert (len(rows), exposed) == (30, [])
