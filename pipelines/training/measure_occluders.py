"""How much real face the occluder matte shows, and how much of a hand, a thing or glasses it keeps.

No face that is measured was trained on, but for some with outlined hands: the glasses network may have seen those.
"""

import json
from collections import defaultdict
from collections.abc import Callable

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.glasses_rows import CLEAR_LENSES, DARK_LENSES, UNSURE
from pipelines.training.occluder_glasses import wear
from pipelines.training.occluder_rows import OCCLUDED
from pipelines.training.occluder_samples import Face, Sampler, as_bytes
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.glasses import BAND, WINDOW_PX
from streamdeid.replacers.packs.compact.occluders import OccluderFinder
from streamdeid.vision.mesh.topology import PARTS

INNER_POINTS = PARTS["left_brow"] + PARTS["right_brow"] + PARTS["nose"] + PARTS["lips"]
LEAST_COVER = 0.02  # of the face, for a pasted occluder to count
CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "plain": lambda rgb: rgb,
    "dim": lambda rgb: (rgb * 0.25 + np.random.default_rng(0).normal(0, 3, rgb.shape)).clip(0, 255).astype(np.uint8),
    "murky": lambda rgb: cv2.convertScaleAbs(cv2.blur(rgb, (3, 3)), alpha=0.3, beta=60),
    "overexposed": lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.7),
    "grey": lambda rgb: cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
    "24_px": lambda rgb: cv2.resize(cv2.resize(rgb, (24, 24), interpolation=cv2.INTER_AREA), rgb.shape[:2]),
    "blurred": lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 2.5),
}
Shares = defaultdict[str, list[float]]


def _region(points: np.ndarray) -> np.ndarray:
    return raster.polygons([cv2.convexHull(points.astype(np.float32))[:, 0]], WINDOW_PX)


def _parts(face: Face, *names: str) -> np.ndarray:
    return raster.polygons([face.points[PARTS[name]] for name in names], WINDOW_PX)


def _share(matte: np.ndarray | None, region: np.ndarray) -> float:
    return 0.0 if matte is None else float((matte * region).sum() / region.sum())


def shown(matte: np.ndarray | None, face: Face, region: np.ndarray | None = None) -> float:
    """The share of a region, by default from brows to lips, that is real and would be left in view."""
    region = _region(face.points[INNER_POINTS]) if region is None else region
    return _share(None if matte is None else matte * (1 - face.cover), region)


def _lightness(face: Face) -> float:
    """Of the skin as photographed, so the light counts too."""
    x, y = (face.points[PARTS["skin"]] * WINDOW_PX).clip(0, WINDOW_PX - 1).astype(int).T
    return float(np.median(face.rgb[y, x].mean(axis=1)))


def _put_on_glasses(face: Face, random: np.random.Generator) -> None:
    face.cover[BAND] = np.maximum(*wear(face, random, tinted=random.random() < 0.25))


def measure_bare_faces(finder: OccluderFinder, sampler: Sampler, exposed: Shares, kept: Shares) -> None:
    """As they are, and with things pasted on."""
    random, index, labels = np.random.default_rng(0), data.face_index(), data.fairface_labels()
    rows = np.setdiff1d(sampler.rows, OCCLUDED + CLEAR_LENSES + DARK_LENSES + UNSURE)
    ranks = np.argsort(np.argsort([_lightness(sampler.face(row, random, spread=0)) for row in rows]))
    changes = {
        "marked": sampler.mark,
        "hand": sampler.paste_hand,
        "fingers": sampler.paste_fingers,
        "thing": sampler.paste_thing,
        "drawn glasses": _put_on_glasses,
    }
    for row, rank in zip(rows, ranks, strict=True):
        tone = ("darkest", "middle", "lightest")[3 * rank // len(rows)] + " third"
        group = labels.get(index[row]["member"], {}).get("race", "no label")
        face = sampler.face(row, random, spread=0)
        for name, condition in CONDITIONS.items():
            share = shown(finder.find(condition(as_bytes(face)), face.points).matte, face)
            for key in (name, "all conditions", f"all conditions, {tone}", f"all conditions, {group}"):
                exposed[key].append(share)
        for name, change in changes.items():
            change(face := sampler.face(row, random, spread=0.5), random)
            matte, outline = finder.find(as_bytes(face), face.points).matte, _region(face.points)
            exposed[name].append(shown(matte, face))
            if name == "drawn glasses":
                exposed[f"{name}, eyes"].append(shown(matte, face, _parts(face, "left_eye", "right_eye")))
                exposed[f"{name}, brows"].append(shown(matte, face, _parts(face, "left_brow", "right_brow")))
            if _share(face.cover, outline) > LEAST_COVER:
                for key in (name, f"{name}, {tone}"):
                    kept[key].append(_share(matte, face.cover * outline))


def measure_photographs(finder: OccluderFinder, sampler: Sampler, exposed: Shares, kept: Shares) -> None:
    """Real glasses have no matte, so these are shares of the face, or of its eyes."""
    random = np.random.default_rng(0)
    clear, dark = (np.intersect1d(sampler.rows, rows) for rows in (CLEAR_LENSES, DARK_LENSES))
    for shares, name, rows, parts in (
        (kept, "real clear glasses, of the face", clear, ["outline"]),
        (kept, "real dark lenses, of the eyes", dark, ["left_eye", "right_eye"]),
    ):
        for face in (sampler.face(row, random, spread=0) for row in rows):
            shares[name].append(_share(finder.find(as_bytes(face), face.points).matte, _parts(face, *parts)))
    for face in (sampler.face(row, random, spread=0) for row in clear):
        for condition in CONDITIONS.values():
            matte = finder.find(condition(as_bytes(face)), face.points).matte
            exposed["real clear glasses, eyes"].append(_share(matte, _parts(face, "left_eye", "right_eye")))


def measure_outlined_hands(finder: OccluderFinder, sampler: Sampler, exposed: Shares, kept: Shares) -> None:
    random = np.random.default_rng(0)
    for face in (sampler.face(row, random, spread=0) for row in sampler.outlined):
        matte, on_lips = finder.find(as_bytes(face), face.points).matte, face.cover * _parts(face, "lips")
        exposed["outlined hands"].append(shown(matte, face))
        kept["outlined hands"].append(_share(matte, face.cover * _region(face.points)))
        if on_lips.sum() > LEAST_COVER * _parts(face, "lips").sum():
            kept["outlined hands, on the lips"].append(_share(matte, on_lips))


def main() -> None:
    cv2.setNumThreads(1)
    finder, sampler = OccluderFinder(), Sampler(WINDOW_PX, held_out=True)
    exposed, kept = Shares(list), Shares(list)
    measure_bare_faces(finder, sampler, exposed, kept)
    measure_photographs(finder, sampler, exposed, kept)
    measure_outlined_hands(finder, sampler, exposed, kept)
    for title, table in (("shown", exposed), ("kept", kept)):
        for name, shares in sorted(table.items()):
            figures = {
                "faces": len(shares),
                "over_1%": int(np.greater(shares, 0.01).sum()),
                "over_10%": int(np.greater(shares, 0.1).sum()),
                "mean": round(float(np.mean(shares)), 5),
                "most": round(max(shares), 3),
            }
            print(f"{title}: {name:36}", json.dumps(figures))


if __name__ == "__main__":
    main()
