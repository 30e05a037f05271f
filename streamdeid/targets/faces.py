"""Faces, which are always hidden."""

from collections.abc import Sequence

import numpy as np

from streamdeid.core.boxes import OUTWARD, sizes
from streamdeid.core.regions import Region
from streamdeid.core.shapes import Shape
from streamdeid.settings import Settings
from streamdeid.targets import Target
from streamdeid.vision.batch import Batch
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.other_views import OtherViews
from streamdeid.vision.faces.video_search import Pyramid, VideoSearch
from streamdeid.vision.finder import Finder, Picture, Search
from streamdeid.vision.people.anatomy import inside_of, on_top_of
from streamdeid.vision.people.detector import HEADS, PEOPLE
from streamdeid.vision.toolbox import Toolbox
from streamdeid.vision.tracker import WEAK_SHARE

_COVER = 1.25  # a mask's radius, over its box's half side
_TO_HEAD = np.array([-0.35, -0.4, 0.35, 0.05])  # in face sizes, from its box to one round the hair and ears


def face_detector(tools: Toolbox) -> Detector:
    options = tools.settings.model_dump(include={"offline", "models_dir", "permissive_only"})
    cuda_index = tools.loading.cuda_index
    return tools.load("detector", lambda: open_detector(tools.settings.detector, cuda_index=cuda_index, **options))


class FaceFinder(Finder):
    def __init__(self, search: Search) -> None:
        detector = face_detector(search.tools)
        sure_score = search.sure_score(detector.sure_score)
        super().__init__(search.tracker(sure_score))
        self._detector, self._least_score, self.is_on_gpu = detector, WEAK_SHARE * sure_score, bool(detector.on_gpu)
        self._search = VideoSearch(detector, least_score=self._least_score, sure_score=sure_score)
        self._other_views = OtherViews(detector, least_score=self._least_score, sure_score=sure_score)

    def prepare(self, picture: Picture) -> None:
        picture.once(self._pyramid)

    def prepare_together(self, pictures: Sequence[Picture], batch: Batch) -> None:
        for picture, faces in zip(pictures, self._detector.detect_together(batch, self._least_score), strict=True):
            picture.know(self._faces, faces)

    def detect(self, picture: Picture) -> list[Region]:
        return self._other_views.added_to(picture.once(self._faces), picture.rgb, picture.is_cut)

    def _faces(self, picture: Picture) -> list[Region]:
        if self.is_on_gpu:
            return self._detector.detect(picture.rgb, self._least_score)
        return self._search.detect(picture.rgb, picture.is_cut, picture.once(self._pyramid))

    def _pyramid(self, picture: Picture) -> Pyramid:
        return self._search.prepare(picture.rgb)


class Faces(Target):
    noun = "face"
    part_of = (HEADS, PEOPLE)

    def load(self, tools: Toolbox) -> None:
        face_detector(tools)

    def finder(self, search: Search) -> Finder:
        return FaceFinder(search)

    def shape(self, region: Region, frame_size: tuple[int, int], settings: Settings) -> Shape:
        return face_shape(box_to_mask(region, head=settings.region == "head"), frame_size)

    def fit(self, parts_px: np.ndarray, wholes_px: np.ndarray, whole_kind: str) -> np.ndarray:
        if whole_kind == HEADS:
            return inside_of(parts_px, wholes_px)
        return on_top_of(parts_px + _TO_HEAD * sizes(parts_px)[:, None], wholes_px)


def box_to_mask(face: Region, *, head: bool = False) -> np.ndarray:
    """A doubtful box round a profile often sits on the ear, so it is widened to reach the eyes and the nose.

    A small face's mask reaches that far anyway.
    """
    doubt = np.interp(face.score, (0.55, 0.75), (1, 0)) * np.interp(face.size_px, (24, 34), (0, 1))
    return face.box_px + (OUTWARD * 0.2 * doubt + head * _TO_HEAD) * _face_size_px(face.box_px)


def face_shape(box_px: np.ndarray, frame_size: tuple[int, int]) -> Shape:
    size = np.maximum(box_px[2:] - box_px[:2], 0.8 * _face_size_px(box_px))
    return Shape.oval(box_px, size / 2 * _COVER + 1, frame_size)


def _face_size_px(box_px: np.ndarray) -> float:
    """A box that is stretched along a face's way holds a face no larger for that."""
    size = box_px[2:] - box_px[:2]
    return float(min(size.max(), 1.6 * size.min()))


TARGET = Faces()
