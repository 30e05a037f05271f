"""How much real face the occluder matte shows, and how much of a pasted occluder it keeps, on held-out faces."""

import json
from collections import defaultdict
from collections.abc import Callable

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.occluder_samples import Face, Sampler, as_bytes
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.observation import MAP_PX
from streamdeid.replacers.packs.compact.occluders import OccluderFinder
from streamdeid.vision.mesh.topology import PARTS

INNER_POINTS = PARTS["left_brow"] + PARTS["right_brow"] + PARTS["nose"] + PARTS["lips"]
LEAST_COVER = 0.05  # of the face, for a pasted occluder to count
CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "plain": lambda rgb: rgb,
    "dim": lambda rgb: (rgb * 0.25 + np.random.default_rng(0).normal(0, 3, rgb.shape)).clip(0, 255).astype(np.uint8),
    "overexposed": lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.7),
    "grey": lambda rgb: cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
    "24_px": lambda rgb: cv2.resize(cv2.resize(rgb, (24, 24), interpolation=cv2.INTER_AREA), rgb.shape[:2]),
    "blurred": lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 2.5),
}


def _region(points: np.ndarray) -> np.ndarray:
    return raster.polygons([cv2.convexHull(points.astype(np.float32))[:, 0]], MAP_PX)


def _share(matte: np.ndarray | None, region: np.ndarray) -> float:
    return 0.0 if matte is None else float((matte * region).sum() / region.sum())


def shown(matte: np.ndarray | None, face: Face) -> float:
    """The share of the inner face, from brows to lips, that is real and would be left in view."""
    return _share(None if matte is None else matte * (1 - face.cover), _region(face.points[INNER_POINTS]))


def _exposure(shares: list[float]) -> dict[str, float]:
    return {
        "faces": len(shares),
        "over_1%": int(np.greater(shares, 0.01).sum()),
        "over_10%": int(np.greater(shares, 0.1).sum()),
        "mean": round(float(np.mean(shares)), 5),
        "most": round(max(shares), 3),
    }


def main() -> None:
    cv2.setNumThreads(1)
    finder, sampler, random = OccluderFinder(), Sampler(MAP_PX, held_out=True), np.random.default_rng(0)
    index, labels = data.face_index(), data.fairface_labels()
    exposed, kept = defaultdict(list), defaultdict(list)
    for row in sampler.rows:
        group = labels.get(index[row]["member"], {}).get("race", "no label")
        face = sampler.face(row, random, spread=0)
        for name, condition in CONDITIONS.items():
            exposed[name].append(share := shown(finder.find(condition(as_bytes(face)), face.points), face))
            exposed[f"all conditions, {group}"].append(share)
        for name, change in (("marked", sampler.mark), ("hand", sampler.paste_hand), ("thing", sampler.paste_thing)):
            change(face := sampler.face(row, random, spread=0.5), random)
            matte, outline = finder.find(as_bytes(face), face.points), _region(face.points)
            exposed[name].append(shown(matte, face))
            if _share(face.cover, outline) > LEAST_COVER:
                kept[name].append(share := _share(matte, face.cover * outline))
                kept[f"both, {group}"].append(share)
    for name, shares in sorted(exposed.items()):
        print(f"shown: {name:32}", json.dumps(_exposure(shares)))
    for name, shares in sorted(kept.items()):
        figures = {"found": np.mean(np.greater(shares, 0)), "mean": np.mean(shares)}
        print(
            f"kept:  {name:32}",
            len(shares),
            json.dumps({key: round(float(value), 2) for key, value in figures.items()}),
        )


if __name__ == "__main__":
    main()
