"""An arm stays covered, whoever's silhouette it falls in."""

import numpy as np
import pytest

from streamdeid.core.regions import Region
from streamdeid.corrections.rows import matte_text
from streamdeid.targets.people import _Seen, _with_matte
from streamdeid.vision.mattes import to_matte
from streamdeid.vision.people.detector import SilhouetteMap
from tests.release.material import edit, pictures, quick, save
from tests.targets.street import painted, street, trunk, with_figure


@pytest.mark.parametrize(("width_px", "is_covered"), [(160, True), (80, False)])
def test_the_coarse_map_counts_for_someone_short_but_wide(width_px, is_covered):
    fine, coarse = np.zeros((75, 75), np.uint8), np.full((25, 25), 200, np.uint8)
    fine[:, : (20 + width_px) // 5] = 200  # it misses the arm
    seen = _Seen([SilhouetteMap(chances=fine, cell_px=4), SilhouetteMap(chances=coarse, cell_px=12)], None)
    person = Region(np.array([20.0, 40, 20 + width_px, 250]), 0.0, 0.9, kind="people")
    cover = _with_matte(person, seen, person.box_px[None])
    x, y = np.rint(to_matte(np.array([[22 + width_px, 170]]), cover.box_px, cover.matte)[0]).astype(int)
    assert cover.matte[y, x] == is_covered


@pytest.mark.parametrize(("neighbour", "is_covered"), [("auto", True), ("keep", False)])
def test_a_kept_silhouette_does_not_show_a_neighbours_arm(by_colour, tmp_path, neighbour, is_covered):
    source = save(tmp_path / "in.png", with_figure(with_figure(street(), 60), 130))
    quick(source, tmp_path / "first.png", hide="people", save_tracks=(tracks := tmp_path / "tracks.json"))
    kept = np.zeros((100, 80), bool)  # from (90, 20)
    kept[10:70, 30:50] = kept[80:90, 30:50] = kept[40:50, 0:14] = True  # herself, her feet below a desk, and his arm

    def with_mattes(file):
        his, hers = sorted(
            (t for t in file["tracks"] if "people" in t["regions"]), key=lambda t: t["regions"]["people"][0][1]
        )
        his["regions"]["people"] = [[0, 50, 30, 90, 110, 0, 0.9, "", matte_text(np.ones((40, 20), bool))]]
        hers["regions"]["people"] = [[0, 90, 20, 170, 120, 0, 0.9, "", matte_text(kept)]]
        his["action"], hers["action"] = neighbour, "keep"

    edit(tracks, with_mattes)
    quick(source, tmp_path / "out.png", tracks=tracks)
    is_painted = painted(pictures(tmp_path / "out.png")[0])
    assert is_painted[60:70, 90:104].mean() == is_covered
    assert not is_painted[trunk(130)].any() and not is_painted[100:110, 120:140].any()
