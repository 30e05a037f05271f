"""With `sequence`, numbered pictures are the frames of one video."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from streamdeid import StreamdeidError, anonymise
from streamdeid.media.numbering import find_sequences, frames_named_by
from tests import faces
from tests.release.material import manifest, redone, save

QUICK = {"detector": "embedded", "mode": "solid", "sequence": True}
NAMES = ["f8.png", "f9.png", "f10.png", "f11.png"]
TALKING_FACE = (64, 48, 108, 92)


@pytest.fixture
def frames(tmp_path):
    for name, rgb in zip(NAMES, faces.talking_head(4), strict=True):
        save(tmp_path / "frames" / name, rgb)
    return tmp_path / "frames"


def read(path):
    return np.asarray(Image.open(path))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("9.png 10.png 11.png cover.png", {"[9-11].png": 3}),
        ("a1.png a2.png b1.png b2.png b3.bmp", {"a[1-2].png": 2, "b[1-2].png": 2}),
        ("x/1.png x/2.png y/3.png", {"x/[1-2].png": 2}),
        ("cam1_01.png cam1_02.png cam2_01.png cam2_02.png", {"cam1_[01-02].png": 2, "cam2_[01-02].png": 2}),
        ("007_8bit.png 008_8bit.png", {"[007-008]_8bit.png": 2}),
        ("0.png 30.png 60.png", {"[0-60].png": 3}),
        ("1.png 2.png 4.png 5.png 90.png 91.png 500.png", {"[1-5].png": 4, "[90-91].png": 2}),
        ("1.png 2.png 3.png:wide 4.png:wide 5.png", {"[1-2].png": 2, "[3-4].png": 2}),
        ("ann.png bob.png", {}),
    ],
)
def test_which_pictures_belong_together(names, expected, tmp_path):
    paths = [
        save(tmp_path / name.removesuffix(":wide"), np.zeros((4, 8 if ":" in name else 4), np.uint8))
        for name in names.split()
    ]
    found = find_sequences(sorted(paths))
    assert {name.relative_to(tmp_path).as_posix(): len(frames) for name, frames in found.items()} == expected
    assert all(frames_named_by(name) == frames for name, frames in found.items())


def test_one_stranger_along_the_track_with_the_names_kept(frames, tmp_path, pack, observe):
    save(frames / "portrait.png", faces.talking_head(1)[0])
    report = anonymise(frames, tmp_path / "safe", QUICK | {"mode": "synthesise", "seed": 0})
    results = [read(tmp_path / "safe" / name) for name in (*NAMES, "portrait.png")]
    identities = pack.identities(pack.view([observe(rgb) for rgb in results]))
    alike = identities @ identities.T

    assert (report["frames"], report["faces_replaced"], report["tracks"]) == (5, 5, 2)
    assert sorted(manifest(tmp_path / "safe")) == sorted([*NAMES, "portrait.png"])
    assert [file.get("sequence") for file in report["files"]] == ["f[8-11].png"] * 4 + [None]
    assert alike[:4, :4].min() > 0.6 > alike[4, :4].max()
    for before, after in zip(faces.talking_head(4), results, strict=False):
        assert not faces.is_untouched(before, after, TALKING_FACE)
        assert np.array_equal(before[:, -20:], after[:, -20:])


def test_without_the_setting_no_track_is_shared(frames, tmp_path):
    assert anonymise(frames, tmp_path / "safe", QUICK | {"sequence": False})["tracks"] == 4


def test_unrelated_pictures_that_are_numbered_share_no_track(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(3):
        picture = rng.integers(0, 256, (3, 4, 3), np.uint8).repeat(48, axis=0).repeat(48, axis=1)
        faces.add_face(picture, (96, 72), 48)
        save(tmp_path / "photos" / f"IMG_{number}.png", picture)
    assert anonymise(tmp_path / "photos", tmp_path / "safe", QUICK)["tracks"] == 3


def test_a_sequence_is_resumed_whole_or_not_at_all(frames, tmp_path):
    save(frames / "wall.png", faces.backdrop(32, 32))
    anonymise(frames, tmp_path / "safe", QUICK)
    assert redone(anonymise(frames, tmp_path / "safe", QUICK)) == []
    (tmp_path / "safe/f9.png").unlink()
    assert redone(anonymise(frames, tmp_path / "safe", QUICK)) == sorted(NAMES)
    assert len(manifest(tmp_path / "safe")) == 5


def test_a_damaged_frame_is_named_once_and_no_frame_is_published(frames, tmp_path, caplog):
    (frames / "f10.png").write_bytes((frames / "f10.png").read_bytes()[:2000])
    report = anonymise(frames, tmp_path / "safe", QUICK)
    assert [file["status"] for file in report["files"]] == ["failed"] * 4
    assert caplog.text.count("f10.png: not a PNG") == 1
    assert not list((tmp_path / "safe").glob("*.png"))


def test_frames_given_one_by_one_are_audited_together_and_written_beside_their_inputs(frames):
    report = anonymise(frames / "*.png", settings=QUICK | {"audit": True, "coverage_only": True})
    assert ([file["audit"]["verdict"] for file in report["files"]], report["tracks"]) == (["clean"] * 4, 1)
    assert {path.name for path in frames.iterdir()} == {
        *NAMES,
        *(f"{Path(name).stem}_anonymised.png" for name in NAMES),
        *(Path(page).name for page in report["audit_pages"][:1]),
    }


def test_what_cannot_go_with_it_is_refused(frames, tmp_path):
    with pytest.raises(StreamdeidError, match="--sequence cannot go with"):
        anonymise(frames, tmp_path / "safe", QUICK | {"neutral_names": True})
