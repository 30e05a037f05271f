"""What the other views change in ordinary clips, and what they cost.

    python -m pipelines.benchmarks.views [--detector NAME] [--frames N] [CLIP...]

A cost is the views' processor time over the plain search's, in the same frames.
"""

import argparse
import itertools
import json
import time
from collections import Counter
from pathlib import Path

from pipelines.training.data import SHARED
from streamdeid.core.boxes import areas, shared_areas
from streamdeid.core.regions import Region, boxes_of
from streamdeid.media import open_source
from streamdeid.vision.cuts import CutFinder
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.other_views import OtherViews
from streamdeid.vision.faces.video_search import VideoSearch
from streamdeid.vision.tracker import WEAK_SHARE


def count_outside(faces: list[Region], others: list[Region]) -> int:
    """How many faces are less than half inside any of the others."""
    return sum(not (shared_areas(face.box_px, boxes_of(others)) >= 0.5 * areas(face.box_px)).any() for face in faces)


def searched(detector: Detector, clip: Path, most_frames: int) -> Counter[str]:
    """Counts of confident detections, and processor times."""
    scores = {"least_score": WEAK_SHARE * detector.sure_score, "sure_score": detector.sure_score}
    search, views, cuts = VideoSearch(detector, **scores), OtherViews(detector, **scores), CutFinder()
    tally = Counter[str]()
    with open_source(clip) as source:
        for frame in itertools.islice(source.frames(), most_frames):
            is_cut = cuts.is_cut(rgb := frame.rgb())
            began = time.process_time_ns()
            plain = search.detect(rgb, is_cut)
            between = time.process_time_ns()
            with_views = views.added_to(plain, rgb, is_cut)
            when = "later" if frame.index else "first"
            tally.update({f"{when}_plain_ns": between - began, f"{when}_views_ns": time.process_time_ns() - between})
            before, after = (
                [face for face in some if face.score >= detector.sure_score] for some in (plain, with_views)
            )
            tally.update(faces=len(before), added=count_outside(after, before), lost=count_outside(before, after))
    return tally


def figures(tally: Counter[str]) -> dict[str, float]:
    costs = {
        f"cost_in_{when}_frames": round(tally[f"{when}_views_ns"] / max(tally[f"{when}_plain_ns"], 1), 2)
        for when in ("first", "later")
    }
    return {name: tally[name] for name in ("faces", "added", "lost")} | costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", nargs="*", type=Path, default=sorted((SHARED / "data" / "clips").glob("*")))
    parser.add_argument("--detector", default="embedded")
    parser.add_argument("--frames", type=int, default=100, help="at most this many of each clip")
    arguments = parser.parse_args()
    detector, total = open_detector(arguments.detector, offline=False), Counter[str]()
    searched(detector, arguments.clips[0], 1)  # the networks' first run is slow, and is no cost of either search
    for clip in arguments.clips:
        total.update(tally := searched(detector, clip, arguments.frames))
        print(clip.name, json.dumps(figures(tally)), flush=True)
    print("all", json.dumps(figures(total)))


if __name__ == "__main__":
    main()
