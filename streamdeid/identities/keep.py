"""Decide where a track shows a person who has consented. Doubt always means no."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median_low

import numpy as np

from streamdeid.errors import StreamdeidError
from streamdeid.media import open_source
from streamdeid.replacers.masks import Mask, blur
from streamdeid.targets.faces import face_shape
from streamdeid.vision.recogniser import RECOGNISABLE_PX, Recogniser
from streamdeid.vision.sightings import FaceSpotter, Grade

REACH_FRAMES = 2
_SURE_SHARE = 0.35  # of the way from the recogniser's threshold to a perfect match


def sure_cosine(match_cosine: float) -> float:
    """A recogniser's own threshold lets one stranger in 1,000 pass, and an archive holds more than that."""
    return match_cosine + _SURE_SHARE * (1 - match_cosine)


def frames_to_keep(cosines: Mapping[int, float], frames: int, match_cosine: float) -> set[int]:
    """`cosines` holds one track's frames in which the face could be compared, out of the file's `frames`.

    Most of the track must match. A frame must then match with all its neighbours, and most of those must be sure.
    """
    if not cosines or median_low(cosines.values()) < match_cosine:
        return set()
    sure, kept = sure_cosine(match_cosine), set()
    for frame in cosines:
        neighbours = range(max(0, frame - REACH_FRAMES), min(frames, frame + REACH_FRAMES + 1))
        near = [cosines.get(neighbour, -1.0) for neighbour in neighbours]
        if min(near) >= match_cosine and median_low(near) >= sure:
            kept.add(frame)
    return kept


def embed_photo(photo: Path, finder: FaceSpotter, recogniser: Recogniser, match_cosine: float) -> np.ndarray:
    if photo.is_dir():
        raise StreamdeidError(f"{photo}: --keep takes photos, not a folder; name each, as in {photo / '*.jpg'}")
    with open_source(photo) as source:
        if not source.is_picture:
            raise StreamdeidError(f"{photo}: --keep takes photos, not videos")
        frame = next(source.frames())
    # The finder is eager, and takes the odd ear for a likely face.
    faces = [seen for seen in finder.find(frame.rgb()) if seen.mesh or seen.grade == Grade.CLEAR]
    if len(faces) != 1:
        found = f"{len(faces)} faces" if faces else "no face"
        raise StreamdeidError(f"{photo}: shows {found}; a photo for --keep must show exactly one")
    (face,) = faces
    if not face.mesh or face.region.size_px < RECOGNISABLE_PX:
        raise StreamdeidError(f"{photo}: the face is too small, turned or covered to be recognised")
    embedding = recogniser.embed(frame.rgb(), face.to_picture)
    Mask(face_shape(face.region.box_px, (frame.width, frame.height)), blur).paste_into(frame)
    if embedding @ recogniser.embed(frame.rgb(), face.to_picture) >= sure_cosine(match_cosine):
        raise StreamdeidError(f"{recogniser.name} cannot tell {photo} from a blur, so it would keep anyone")
    return embedding
