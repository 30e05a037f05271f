"""Compare the faces that are covered by the fast search and by a plain one: every whole frame, in float32.

    python -m pipelines.benchmarks.video_search [--detector NAME] [CLIP...]

It counts each tracked face of 16 px or more, in each frame, that one way detects and the other leaves uncovered.
"""

import argparse
import itertools
import json
import time
from copy import copy
from pathlib import Path

import numpy as np

from pipelines.training.data import SHARED
from streamdeid.core.boxes import areas, shared_areas
from streamdeid.core.regions import Region
from streamdeid.media import open_source
from streamdeid.pipeline.find import DetectAndTrack
from streamdeid.settings import Settings
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.detectors.embedded import EMBEDDED_FILE, EmbeddedDetector
from streamdeid.vision.finder import Search
from streamdeid.vision.toolbox import Toolbox


def tracked(detector: Detector, clip: Path, most_frames: int | None) -> tuple[list[list[Region]], float]:
    """Each frame's faces, and the core-ms that a frame took to decode and search."""
    with open_source(clip) as source:
        began = time.process_time()
        (tools := Toolbox(Settings())).load("detector", lambda: detector)
        records = DetectAndTrack(Search(tools, tools.settings))(itertools.islice(source.frames(), most_frames))
        frames = [[face.region for face in record.faces] for record in records]
    return frames, round(1000 * (time.process_time() - began) / len(frames), 1)


def left_uncovered(wanted: list[list[Region]], given: list[list[Region]]) -> list[float]:
    """The scores of the detected faces that are less than half inside any given box."""
    scores = []
    for faces, others in zip(wanted, given, strict=True):
        boxes = np.reshape([other.box_px for other in others], (-1, 4))
        for face in faces:
            is_covered = (shared_areas(face.box_px, boxes) >= 0.5 * areas(face.box_px)).any()
            if face.score and face.size_px >= 16 and not is_covered:
                scores.append(face.score)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", nargs="*", type=Path, default=sorted((SHARED / "data" / "clips").glob("*")))
    parser.add_argument("--detector", default="embedded")
    parser.add_argument("--frames", type=int, help="at most this many of each clip")
    arguments = parser.parse_args()
    fast = open_detector(arguments.detector, offline=False)
    plain = EmbeddedDetector(EMBEDDED_FILE) if fast.name == "embedded" else copy(fast)
    plain.searches_windows = False
    for clip in arguments.clips:
        (by_plain, plain_ms), (by_fast, fast_ms) = (tracked(way, clip, arguments.frames) for way in (plain, fast))
        lost, gained = left_uncovered(by_plain, by_fast), left_uncovered(by_fast, by_plain)
        figures = {
            "faces": sum(face.score > 0 and face.size_px >= 16 for faces in by_plain for face in faces),
            "only_plain": len(lost),
            "best_score_only_plain": round(max(lost, default=0), 2),
            "only_fast": len(gained),
            "core_ms_plain": plain_ms,
            "core_ms_fast": fast_ms,
        }
        print(clip.name, json.dumps(figures))


if __name__ == "__main__":
    main()
