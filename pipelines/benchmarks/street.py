"""How well people, heads and plates are covered in the street clips.

python -m pipelines.benchmarks.street [--quick]
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any
from unittest import mock

import av
import numpy as np
from scipy.optimize import linear_sum_assignment

from pipelines.training.data import SHARED
from streamdeid import Anonymiser, Settings, anonymise
from streamdeid.core.boxes import overlap_table
from streamdeid.corrections.track_file import TrackFile

STREET, PLATES = SHARED / "data" / "street", SHARED / "data" / "plates" / "test"
LABELLED = ("TUD-Stadtmitte", "MOT16-09")
SOLID: dict[str, Any] = {"mode": "solid", "detector": "embedded", "people_detector": "embedded"}
_SAME_PERSON_OVERLAP = 0.35  # a track's box has margins that the labelled one lacks
Figures = dict[str, Any]


def _scored(kind: str, original: Path, output: Path) -> Figures:
    command: list[str | Path] = [sys.executable, SHARED / "tools" / "score_cover.py", kind, original, output]
    return dict(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))


def people_cover(clip: str, hide: str, scratch: Path) -> Figures:
    """For whole people, also how often a labelled person changes track."""
    source, tracks = STREET / f"{clip}.mp4", scratch / "tracks.json" if hide == "people" else None
    anonymise(source, output := scratch / "out.mp4", Settings(**SOLID, hide=hide, save_tracks=tracks, overwrite=True))
    labels = json.loads(source.with_suffix(".json").read_text())["frames"]
    switches = {"identity_switches": identity_switches(labels, TrackFile.read(tracks))} if tracks else {}
    return _scored("people", source, output) | switches


def quick_heads_cover(clip: str, scratch: Path) -> Figures:
    """With a camera's preset. The clips are too small for its quick search, which is therefore forced."""
    source, output = STREET / f"{clip}.mp4", scratch / "out.mp4"
    with mock.patch("streamdeid.vision.people.search.QUICK_FROM_PX", 0):
        anonymise(source, output, Settings.load("live", **SOLID, overwrite=True))
    return _scored("people", source, output)


def stills_cover(clip: str, scratch: Path, every_frames: int = 10) -> Figures:
    """Some of the clip's frames, each as a picture on its own. The scorer takes them as a lossless clip."""
    source, anonymiser = STREET / f"{clip}.mp4", Anonymiser(Settings(**SOLID, hide="people"))
    with av.open(source) as container:
        frames = itertools.islice(container.decode(video=0), 0, None, every_frames)
        before = [frame.to_ndarray(format="rgb24") for frame in frames]
    labels = json.loads(source.with_suffix(".json").read_text())["frames"][::every_frames]
    (scratch / "before.json").write_text(json.dumps({"frames": labels}))
    _write_lossless(scratch / "before.mkv", before)
    _write_lossless(scratch / "after.mkv", [after for rgb in before for after in anonymiser.stream([rgb])])
    return _scored("people", scratch / "before.mkv", scratch / "after.mkv")


def plates_cover(scratch: Path) -> Figures:
    anonymise(PLATES, scratch / "plates", Settings(**SOLID, hide="plates"))
    return _scored("plates", PLATES, scratch / "plates")


def identity_switches(labels: list[dict[str, Any]], file: TrackFile) -> int:
    """As in the CLEAR MOT measures: a labelled person stays with their track while its box fits them."""
    rows = defaultdict(list)
    for track in file.tracks:
        for row in track.regions.get("people", ()):
            rows[row.frame].append((*row.corners, track.id))
    last: dict[int, float] = {}
    switches = 0
    for frame, label in enumerate(labels):
        found = np.reshape(rows[frame], (-1, 5))
        overlap = overlap_table(np.reshape(label["boxes"], (-1, 4)), found)
        stays = np.equal.outer([last.get(person, -1) for person in label["ids"]], found[:, 4])
        for at, match in zip(
            *linear_sum_assignment((overlap + stays) * (overlap > _SAME_PERSON_OVERLAP), True), strict=True
        ):
            if overlap[at, match] > _SAME_PERSON_OVERLAP:
                switches += last.get(label["ids"][at], found[match, 4]) != found[match, 4]
                last[label["ids"][at]] = found[match, 4]
    return int(switches)


def _write_lossless(path: Path, pictures: list[np.ndarray]) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", rate=1)
        stream.height, stream.width, stream.pix_fmt = *pictures[0].shape[:2], "bgr0"
        for frame in [*(av.VideoFrame.from_ndarray(rgb, "rgb24") for rgb in pictures), None]:
            container.mux(stream.encode(frame))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="only compare a camera's quick search with a file's")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if arguments.quick:
            for clip in LABELLED:
                print(clip, "file", people_cover(clip, "heads", scratch), flush=True)
                print(clip, "quick", quick_heads_cover(clip, scratch), flush=True)
            return
        for clip, hide in itertools.product(LABELLED, ("heads", "people", "motion")):
            print(clip, hide, people_cover(clip, hide, scratch), flush=True)
        for clip in LABELLED:
            print(clip, "stills", stills_cover(clip, scratch), flush=True)
        print("plates", plates_cover(scratch))


if __name__ == "__main__":
    main()
