import itertools
import json
import stat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdeid import StreamdeidError
from streamdeid.cli.main import main
from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.regions import Region
from streamdeid.identities.keep import frames_to_keep
from streamdeid.identities.pseudonyms import Pseudonyms
from streamdeid.identities.stretches import Stretches
from streamdeid.media import array_frame
from streamdeid.vision.recogniser import open_recogniser, unit
from tests import faces
from tests.media.awkward import write_video
from tests.release.material import LEFT, RIGHT, edit, manifest, middle, people, pictures, quick, redone, save, untouched
from tests.vision.stand_in import write_colour_meter, write_recogniser

MATCH = 0.363


@pytest.fixture
def her(tmp_path):
    return save(tmp_path / "her name.png", faces.scene(height_px=72)[0])


def test_one_person_is_kept_and_the_audit_does_not_count_her(tmp_path, out, her, recogniser):
    (tmp_path / "in").mkdir()
    source = write_video(tmp_path / "in" / "two.mp4", [people(LEFT, RIGHT)] * 5)
    report = quick(source.parent, out, keep=her, recogniser=recogniser, audit=True)
    row = manifest(out)["two.mp4"]
    assert untouched(source, out / "two.mp4", LEFT) == [True] * 5
    assert untouched(source, out / "two.mp4", RIGHT) == [False] * 5
    assert (report["faces_kept"], row["faces_kept"], row["faces_masked"], row["audit"]) == (5, 5, 5, "clean")
    assert "her name" not in json.dumps(row)

    save(her, people(him=LEFT))  # the same name, and another person's consent
    assert redone(quick(source.parent, out, keep=her, recogniser=recogniser, audit=True)) == ["two.mp4"]
    assert untouched(source, out / "two.mp4", LEFT) == [False] * 5


def test_a_track_that_slides_to_someone_else_never_shows_him(tmp_path, her, recogniser):
    is_her = [True] * 6 + [False] + [True] * 6 + [False] * 3
    source = write_video(tmp_path / "in.mp4", [people(her=LEFT) if hers else people(him=LEFT) for hers in is_her])
    quick(source, tmp_path / "a.mp4", save_tracks=(tracks := tmp_path / "t.json"))

    def join(content):
        rows = {row[0]: row for track in content["tracks"] for row in track["faces"] if row[6]}
        content |= {"tracks": [{"id": 0, "faces": [rows[frame] for frame in range(16)]}], "face_count": 16}

    edit(tracks, join)
    quick(source, tmp_path / "b.mp4", tracks=tracks, keep=her, recogniser=recogniser)
    assert np.flatnonzero(untouched(source, tmp_path / "b.mp4", LEFT)).tolist() == np.flatnonzero(is_her).tolist()

    edit(tracks, lambda content: content["tracks"][0].update(action="replace"))
    assert quick(source, tmp_path / "c.mp4", tracks=tracks, keep=her, recogniser=recogniser)["faces_kept"] == 0


@pytest.mark.parametrize(
    ("cosines", "frames", "kept"),
    [
        ([0.8], 1, [0]),
        ([0.5], 1, []),
        ([0.8] * 2, 100, []),
        ([0.45] * 30, 30, []),
        ([0.1] * 20 + [0.8] * 6, 26, []),
        ([0.8] * 6 + [0.45] * 4, 10, [0, 1, 2, 3, 4, 5]),
    ],
)
def test_doubt_means_no(cosines, frames, kept):
    assert sorted(frames_to_keep(dict(enumerate(cosines)), frames, MATCH)) == kept


@given(st.lists(st.sampled_from([None, 0.0, 0.36, 0.5, 0.9, 0.9, 0.9, 0.9, 0.9]), max_size=30))
def test_no_frame_is_kept_on_its_neighbours_word(values):
    cosines = {frame: value for frame, value in enumerate(values) if value is not None}
    assert all(cosines[frame] >= MATCH for frame in frames_to_keep(cosines, len(values), MATCH))


@pytest.mark.parametrize(
    ("cosines", "kept"),
    [
        ([None] * 3 + [0.8] * 5 + [0.3, None], range(10)),
        ([None, 0.1, None] + [0.8] * 5 + [None, 0.1], range(3, 8)),
        ([None] * 3 + [0.45] * 5 + [None] * 2, []),
        ([0.8] * 5 + [0.3] * 6, []),
    ],
)
def test_a_stretch_is_kept_outwards_from_its_sure_frames_until_someone_else_shows(cosines, kept):
    compared = {frame: cosine for frame, cosine in enumerate(cosines) if cosine is not None}
    assert sorted(frames_to_keep(compared, len(cosines), MATCH, [range(len(cosines))])) == list(kept)


def walking_up(index):
    return faces.scene((80, 72), round(26 * 1.07**index), size=(320, 144))[0]


def test_a_person_is_kept_from_before_the_face_was_large_enough_and_the_run_says_where(
    tmp_path, her, recogniser, capsys
):
    source = write_video(tmp_path / "in.mp4", [walking_up(min(index, 14)) for index in range(20)])
    him = save(tmp_path / "him.png", people(him=LEFT))
    flags = ["--mode", "solid", "--detector", "embedded", "--recogniser", recogniser, "--keep", str(her), str(him)]
    assert main(["run", str(source), "-o", str(tmp_path / "out.mp4"), *flags]) == 0
    assert untouched(source, tmp_path / "out.mp4", LEFT) == [True] * 20
    assert min(rgb[72, 80].min() for rgb in pictures(tmp_path / "out.mp4")) > 60
    said = capsys.readouterr().out
    assert "Kept the person in her name.png: 0:00.00 to 0:02.00." in said
    assert "him.png was never found. If they are there, keep them with --save-tracks and then" in said


def stretches_of(*paths):
    """Of the first of some tracks, each a list of centres, or None where its box is inferred."""
    stretches = Stretches()
    for index, centres in enumerate(zip(*paths, strict=True)):
        picture, regions = faces.backdrop(320, 144), []
        for track, x in enumerate(centres):
            box = faces.add_face(picture, (x or 60, 72), 30)
            regions.append(TrackedRegion(track, Region(box, 0.0, float(x is not None))))
        stretches.note(TrackedFrame(array_frame(picture, index, index / 10), regions, frozenset()))
    return [stretch for stretch in stretches.of(0) if stretch]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ([[60, 62, None, 66]], [[0, 1, 2, 3]]),
        ([[60, 62, None, 160]], [[0, 1], [3]]),
        ([[60, *[None] * 9, 60]], [[0], [10]]),
        ([[60] * 5, [120, 90, 66, 30, 10]], [[0, 1], [3, 4]]),
    ],
    ids=["steady", "a jump", "a long gap", "someone passes"],
)
def test_a_track_is_split_where_it_may_have_slid(paths, expected):
    assert stretches_of(*paths) == expected


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (people, "shows no face"),
        (lambda: people(LEFT, RIGHT), "shows 2 faces"),
        (lambda: faces.scene(height_px=28)[0], "too small"),
    ],
)
def test_a_photo_must_show_one_clear_face(archive, out, tmp_path, recogniser, picture, cause):
    with pytest.raises(StreamdeidError, match=f"photo.png: .*{cause}"):
        quick(archive, out, keep=save(tmp_path / "photo.png", picture()), recogniser=recogniser)
    assert not out.exists()


def test_a_network_that_matches_anything_is_refused(archive, out, tmp_path, her):
    with pytest.raises(StreamdeidError, match="would keep anyone"):
        quick(archive, out, keep=her, recogniser=str(write_colour_meter(tmp_path / "meter.onnx")))


def test_one_person_gets_one_stranger_across_files_and_runs(tmp_path, recogniser, monkeypatch):
    seeds = itertools.count()
    monkeypatch.setattr("secrets.randbits", lambda _: next(seeds))
    first, second = (save(tmp_path / name, people(LEFT, RIGHT)) for name in ("a.png", "b.png"))

    def stranger(source, name):
        options = {"mode": "synthesise", "overwrite": True, "recogniser": recogniser, "pseudonyms": tmp_path / name}
        left, top, right, bottom = middle(LEFT)
        return pictures(tmp_path / quick(source, **options)["files"][0]["output"])[0][top:bottom, left:right] / 1.0

    one, same, other = stranger(first, "study"), stranger(second, "study"), stranger(second, "other study")
    assert np.abs(one - same).mean() < 0.5 < 2 < np.abs(one - other).mean()
    assert len((tmp_path / "study").read_text().splitlines()) == 1 + 2
    assert stat.S_IMODE((tmp_path / "study").stat().st_mode) == 0o600


def test_workers_share_one_pseudonyms_file(tmp_path, recogniser):
    network, path = open_recogniser(recogniser, offline=True), tmp_path / "people.jsonl"
    one, other = Pseudonyms(path, network, MATCH), Pseudonyms(path, network, MATCH)
    random = np.random.default_rng(0)
    persons = unit(random.normal(size=(20, 128)))
    seeds = [(one, other)[number % 2].seed_for(person) for number, person in enumerate(persons)]
    again = [one.seed_for(unit(person + random.normal(size=128) * 0.04)) for person in persons]
    assert again == seeds and len(set(seeds)) == 20

    path.write_bytes(path.read_text().strip().replace("\n", "\r\n").encode("utf-8-sig"))
    path.chmod(0o644)
    saved_again = Pseudonyms(path, network, MATCH)
    new = saved_again.seed_for(-persons[0])
    assert [saved_again.seed_for(person) for person in (persons[-1], -persons[0])] == [seeds[-1], new]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_wrong_pseudonyms_file_is_named_and_left_alone(tmp_path, recogniser):
    network, path = open_recogniser(recogniser, offline=True), tmp_path / "people.jsonl"
    Pseudonyms(path, network, MATCH)
    with pytest.raises(StreamdeidError, match="another recogniser"):
        Pseudonyms(path, open_recogniser(str(write_recogniser(tmp_path / "b.onnx", gain=2)), offline=True), MATCH)
    first = path.read_text() + '{"seed": 1, "embedding": [0.6, 0.8]}\n'
    for content, cause in [
        (first + '{"seed": 2, "emb', "person 2's line"),
        (first + '{"seed": 2, "embedding": [null, 1]}', "person 2's line"),
        (first + '{"seed": 2, "embedding": [1]}', "person 2's line"),
        ("a,b", "not a pseudonyms"),
    ]:
        path.write_text(content)
        with pytest.raises(StreamdeidError, match=cause):
            Pseudonyms(path, network, MATCH)
        assert path.read_text() == content
