import json

import numpy as np
import pytest

from streamdeid import Settings, StreamdeidError
from streamdeid.cli.main import main
from streamdeid.review.session import Session
from streamdeid.vision.zones import zone_mask
from tests import faces
from tests.release.material import is_painted, pictures, quick, save

SIZE = (100, 80)
TRIANGLE = {"points": [[0, 0], ["100%", 0], [0, "100%"]]}
DOOR = {"x": 10, "y": 10, "width": 20, "height": 30, "invert": True}
WINDOW = {"x": 60, "y": 10, "width": "20%", "height": 10, "invert": True}


def mask(*zones):
    return zone_mask(Settings(zones=zones).zones, SIZE)


@pytest.mark.parametrize("invert", [False, True])
def test_every_pixel_that_a_polygons_hidden_side_touches_is_hidden_and_little_else(invert):
    random, (y, x) = np.random.default_rng(0), np.mgrid[: SIZE[1] + 1, : SIZE[0] + 1]
    for _ in range(30):
        turns = random.uniform(0, 1.2, 3) + np.arange(3) * 2 * np.pi / 3  # clockwise on screen
        points = np.rint(np.c_[np.cos(turns), np.sin(turns)] * random.uniform(20, 40, (3, 1)) + (50, 40)).astype(int)
        sides = zip(points, np.roll(points, -1, axis=0) - points, strict=True)
        depth_px = np.min([(dx * (y - y0) - dy * (x - x0)) / np.hypot(dx, dy) for (x0, y0), (dx, dy) in sides], axis=0)
        corners = np.lib.stride_tricks.sliding_window_view(-depth_px if invert else depth_px, (2, 2)).max(axis=(2, 3))
        hidden = mask({"points": points.tolist(), "invert": invert})
        assert hidden[corners > 0].all()
        assert not hidden[corners < -3].any()


def test_inverted_zones_keep_their_union_and_a_plain_zone_still_hides_within_it():
    expected = np.ones(SIZE[::-1], bool)
    expected[10:40, 10:30] = expected[10:20, 60:80] = False
    assert (mask(DOOR, WINDOW) == expected).all()
    expected[10:15] = True
    assert (mask(DOOR, {"x": 0, "y": 0, "width": "100%", "height": 15}, WINDOW) == expected).all()


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        ({"points": [[0, 0], [9, 0], [0, 9], [9, 9]]}, "zones.1 has edges that cross"),
        ({"points": [[1, 1], ["90%", 1], [1, 9], ["90%", 9]]}, "the zone at x=1, y=1 has edges that cross"),
        ({"points": [[0, 0], [5, 5], [9, 9]]}, "zones.1 encloses nothing"),
        ({"points": [0, 0, 9, 0, 0, 9]}, "zones.1.points should be 3 to 200 pairs"),
        ({"points": [[0, 0], [0.5, 0], [0, 9]]}, "zones.1.points.2.1 should be whole pixels"),
        ({"points": [[0, 0], [1, 0], [1, 1]]}, "zones.1 is one pixel wide"),
        ([[0, 0], [9, 0], [0, 9]], "with its keys below"),
        (TRIANGLE | {"x": 0}, "zones.1 has both points and x"),
        (TRIANGLE | {"inverted": True}, "did you mean 'invert'"),
        ({"invert": True}, "zones.1.x is missing"),
        (DOOR | {"x": 500}, "covers nothing of the 100x80 picture"),
        ({"points": [[0, 0], [10**12, 0], [0, 9]]}, "reaches too far"),
    ],
)
def test_a_wrong_zone_is_named(zone, message):
    with pytest.raises(StreamdeidError, match=message):
        mask(zone)


def test_zones_are_painted_audited_and_reviewed_and_a_render_that_uncovers_any_is_noticed(tmp_path):
    source, tracks = save(tmp_path / "in.png", faces.backdrop(*SIZE)), tmp_path / "t.json"
    checked = {"audit": True, "coverage_only": True, "label": "Door"}
    quick(source, tmp_path / "out.png", zones=[DOOR], save_tracks=tracks, **checked)
    (before,), (after,) = pictures(source), pictures(tmp_path / "out.png")
    assert is_painted(after, (30, 0, 100, 60))
    assert (after[10:40, 10:30] == before[10:40, 10:30]).all()
    with Session(tracks, None, None) as session:
        assert len(session.video()["zone_outlines"]) == 2  # the picture's edge, and the hole

    def lacks_zones(name, zones):
        return "saved with zones" in str(quick(source, tmp_path / name, zones=zones, tracks=tracks)["files"])

    assert not lacks_zones("more.png", [DOOR, TRIANGLE])
    assert lacks_zones("less.png", [DOOR, WINDOW | {"height": 30}])
    flags = ["--tracks", tracks, "--report", tmp_path / "a.json", "--html", tmp_path / "a.html", "--coverage-only"]
    assert main(["audit", *map(str, [source, tmp_path / "less.png", *flags]), "--detector", "embedded"]) == 1
    (finding,) = json.loads((tmp_path / "a.json").read_text())["files"][0]["findings"]
    assert (finding["kind"], finding["box_px"]) == ("zone", pytest.approx([60, 10, 80, 40], abs=8))
    assert "zone not painted over" in (tmp_path / "a.html").read_text()
