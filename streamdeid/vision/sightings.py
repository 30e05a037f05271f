"""Find faces eagerly, and let a second network say which of the detections are faces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from streamdeid.core.boxes import overlaps
from streamdeid.core.regions import Region
from streamdeid.vision.crops import cut
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.other_views import OtherViews
from streamdeid.vision.mesh.fitting import LARGEST_ERROR, MESH_PX, SIDE_PER_BOX, Mesh, MeshFitter, Surroundings
from streamdeid.vision.mesh.geometry import Window, five_points, recognition_window
from streamdeid.vision.tracker import score_in_a_run

SMALLEST_FACE_PX = 16
# Over the detector's sure score. `run` needs 1 for a face in one frame, and over 0.7 for one that lasts.
_EAGER_SHARE, _CLEAR_SHARE, _DOUBT_SHARE, _STRONG_SHARE, _BEYOND_DOUBT_SHARE = 0.4, 0.6, 0.7, 1.15, 1.4
_SAME_FACE_OVERLAP = 0.2
_FACE_LOGIT = 4.0
_GOOD_FIT_ERROR = 0.7 * LARGEST_ERROR


class Grade(IntEnum):
    DOUBTFUL = 0  # the detector is sure and the mesh network is not: a profile, a covered face, a print on a shirt
    LIKELY = 1
    CLEAR = 2


@dataclass(frozen=True)
class Sighting:
    region: Region
    grade: Grade
    mesh: Mesh | None
    is_sure: bool = False  # the detector is, so a run would cover it

    @property
    def to_picture(self) -> np.ndarray:
        """The recognition window. Without a mesh, the box gives a rough one."""
        if self.mesh is None:
            return Window(self.region.centre_px, self.region.size_px, self.region.roll).to_picture
        return recognition_window(five_points(self.mesh.points_px))


class FaceSpotter:
    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self._fitter = MeshFitter()

    def other_views(self) -> OtherViews:
        """New ones for each file."""
        sure_score = self.detector.sure_score
        return OtherViews(self.detector, least_score=sure_score * _EAGER_SHARE, sure_score=sure_score)

    def find(
        self, rgb: np.ndarray, previous: Sequence[Sighting] = (), views: OtherViews | None = None, is_cut: bool = False
    ) -> list[Sighting]:
        """Also looks where the previous frame had a face, since detectors drop frames."""
        found = self.detector.detect(rgb, self.detector.sure_score * _EAGER_SHARE)
        found = views.added_to(found, rgb, is_cut) if views else found
        candidates = [face for face in found if face.size_px >= SMALLEST_FACE_PX]
        boxes = np.reshape([face.box_px for face in candidates], (-1, 4))
        for seen in previous:
            if seen.mesh and not (overlaps(seen.region.box_px, boxes) > _SAME_FACE_OVERLAP).any():
                shift = seen.mesh.window.centre_px - seen.region.centre_px
                candidates.append(replace(seen.region, box_px=seen.region.box_px + np.tile(shift, 2), score=0.0))
        return self._graded(rgb, candidates)

    def find_others(self, rgb: np.ndarray, known: Sequence[Sighting]) -> list[Sighting]:
        """The clear faces that are not where a known one is."""
        found = self.detector.detect(rgb, self.detector.sure_score * _CLEAR_SHARE)
        boxes = np.reshape([seen.region.box_px for seen in known], (-1, 4))
        new = [face for face in found if not (overlaps(face.box_px, boxes) > _SAME_FACE_OVERLAP).any()]
        graded = self._graded(rgb, [face for face in new if face.size_px >= SMALLEST_FACE_PX])
        return [seen for seen in graded if seen.grade == Grade.CLEAR]

    def align(self, rgb: np.ndarray, face: Region) -> Sighting | None:
        """A face that is known already, if a mesh fits it."""
        return Sighting(face, Grade.LIKELY, mesh) if (mesh := self._fit(rgb, face)) else None

    def find_again(self, anonymised: np.ndarray, original: Sighting) -> Sighting:
        """The replacement on its own landmarks, as an attacker would align it. `mesh` is None if it is no face."""
        return replace(original, mesh=self._fit(anonymised, original.region))

    def _fit(self, rgb: np.ndarray, face: Region) -> Mesh | None:
        return self._fitter.fit(Surroundings(rgb, np.zeros(2), is_whole_frame=True), face, None)

    def _face_logits(self, rgb: np.ndarray, faces: list[Region]) -> list[float]:
        windows = [Window(face.centre_px, face.size_px * SIDE_PER_BOX, face.roll) for face in faces]
        return self._fitter.read([cut(rgb, w.to_picture, MESH_PX) for w in windows])[2].tolist() if windows else []

    def _graded(self, rgb: np.ndarray, faces: list[Region]) -> list[Sighting]:
        pairs = zip(faces, self._face_logits(rgb, faces), strict=True)
        sightings = (self._grade(rgb, face, logit) for face, logit in pairs)
        return [replace(seen, is_sure=seen.region.score >= self.detector.sure_score) for seen in sightings if seen]

    def _grade(self, rgb: np.ndarray, face: Region, logit: float) -> Sighting | None:
        share, looks_like_a_face = score_in_a_run(face) / self.detector.sure_score, logit >= _FACE_LOGIT
        if share < _DOUBT_SHARE and not looks_like_a_face:
            return None
        mesh = self._fit(rgb, face)
        # Now and then a skull on a shirt just gets a mesh, and a fist looks like a face but gets none.
        fits_well = mesh is not None and (mesh.error < _GOOD_FIT_ERROR or (looks_like_a_face and share >= _DOUBT_SHARE))
        if share >= (_CLEAR_SHARE if fits_well else _STRONG_SHARE if looks_like_a_face else _BEYOND_DOUBT_SHARE):
            return Sighting(face, Grade.CLEAR, mesh)
        if mesh or (looks_like_a_face and share >= _CLEAR_SHARE):
            return Sighting(face, Grade.LIKELY, mesh)
        return Sighting(face, Grade.DOUBTFUL, None) if share >= _DOUBT_SHARE else None
