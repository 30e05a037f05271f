import numpy as np
import pytest

from pipelines.benchmarks import street
from streamdeid.corrections.rows import Row
from streamdeid.corrections.track_file import Track, TrackFile
from streamdeid.vision.motion.search import CAMERA_MOVES
from tests.release.material import pictures, quick
from tests.shared.goals import Bound, check
from tests.shared.material import needs_shared
from tests.targets.street import painted

pytestmark = needs_shared
GOALS = {
    "heads": {"heads": Bound(least=0.97), "trunks": Bound(most=0.35), "spill": Bound(most=0.02)},
    "people": {
        "heads": Bound(least=0.99),
        "trunks": Bound(least=0.97),
        "never_shown": Bound(least=0.9),
        "spill": Bound(most=0.06),
    },
    "stills": {"trunks": Bound(least=0.9)},
    "plates": {"plates": Bound(least=0.85), "spill": Bound(most=0.02)},
}
CASES = [f"{clip} {hide}" for clip in street.LABELLED for hide in ("heads", "people", "stills")] + ["test plates"]
MOST_SWITCHES = {"TUD-Stadtmitte": 14, "MOT16-09": 7}  # they stand at 10 and 4, and move a little with the processor


@pytest.fixture
def figures(case, once):
    clip, hide = case.split()
    others = {"stills": lambda folder: street.stills_cover(clip, folder), "plates": street.plates_cover}
    return once(case, others.get(hide, lambda folder: street.people_cover(clip, hide, folder)))


@pytest.mark.parametrize("case", CASES)
def test_an_outside_scorer_finds_them_covered(case, figures):
    clip, hide = case.split()
    assert figures["sightings"] > 50
    check(figures, GOALS[hide], {})
    if hide == "people":
        assert figures["identity_switches"] <= MOST_SWITCHES[clip]


def test_a_person_who_changes_track_is_counted():
    tracks = [
        Track.of(n, {"people": [Row(at, 0, 0, 10, 30) for at in frames]}) for n, frames in enumerate([[0, 1], [2]])
    ]
    labels = [{"ids": [7], "boxes": [[0, 0, 10, 30]]}] * 3
    assert street.identity_switches(labels, TrackFile.model_construct(tracks=tracks)) == 1


def test_a_camera_on_a_car_is_reported_and_the_picture_is_not_flooded(tmp_path):
    report = quick(street.STREET / "camvid_val.mp4", tmp_path / "out.mp4", hide="people", end=1.5)
    assert CAMERA_MOVES in report["files"][0]["warnings"] and report["regions_masked"]["people"] > report["frames"]
    before, after = pictures(street.STREET / "camvid_val.mp4"), pictures(tmp_path / "out.mp4")
    assert max(np.mean(painted(new) & (old.min(axis=2) > 45)) for old, new in zip(before, after, strict=False)) < 0.05
