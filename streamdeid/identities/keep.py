"""Decide where a track shows a person who has consented. Doubt always means no."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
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
_OTHER_SHARE = 0.6  # of the threshold: the right person, turned or blurred, seldom scores less
_SURE_SHARE = 0.35  # of the way from the recogniser's threshold to a perfect match


def sure_cosine(match_cosine: float) -> float:
    """A recogniser's own threshold lets one stranger in 1,000 pass, and an archive holds more than that."""
    return match_cosine + _SURE_SHARE * (1 - match_cosine)


def frames_to_keep(
    cosines: Mapping[int, float], frames: int, match_cosine: float, stretches: Sequence[Sequence[int]] = ()
) -> set[int]:
    """`cosines` holds one track's frames in which the face could be compared, out of the file's `frames`.

    A frame is sure if it and all its neighbours match, most of them strongly. If most of the track matches, those
    are kept. If most of a stretch does, it is kept from them outwards, as far as no frame shows someone else.
    """
    sure = _sure_frames(cosines, frames, match_cosine)
    kept = sure if cosines and median_low(cosines.values()) >= match_cosine else set()
    for stretch in stretches:
        if sure.intersection(stretch) and median_low(cosines[at] for at in stretch if at in cosines) >= match_cosine:
            kept = kept.union(*(run for run in _runs(stretch, cosines, match_cosine) if sure.intersection(run)))
    return kept


def _sure_frames(cosines: Mapping[int, float], frames: int, match_cosine: float) -> set[int]:
    sure = set()
    for frame in cosines:
        neighbours = range(max(0, frame - REACH_FRAMES), min(frames, frame + REACH_FRAMES + 1))
        near = [cosines.get(neighbour, -1.0) for neighbour in neighbours]
        if min(near) >= match_cosine and median_low(near) >= sure_cosine(match_cosine):
            sure.add(frame)
    return sure


def _runs(stretch: Sequence[int], cosines: Mapping[int, float], match_cosine: float) -> Iterator[Sequence[int]]:
    """Between the frames that show someone else. The change may lie anywhere after the last match before one."""
    others = [at for at, frame in enumerate(stretch) if cosines.get(frame, 1.0) < _OTHER_SHARE * match_cosine]
    for before, after in itertools.pairwise([-1, *others, len(stretch)]):
        if matches := [at for at in range(before + 1, after) if cosines.get(stretch[at], -1.0) >= match_cosine]:
            yield stretch[0 if before < 0 else matches[0] : after if after == len(stretch) else matches[-1] + 1]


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
