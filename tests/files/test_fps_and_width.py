import json

import cv2
import numpy as np
import pytest

from streamdeid import Settings, StreamdeidError
from streamdeid.cli.main import main
from streamdeid.release.recipe import make_recipe
from streamdeid.review.session import Session
from tests import faces
from tests.media.awkward import BEEP_SECONDS, variable_times, write_video
from tests.media.viewing import convert, listen, watch
from tests.release.material import LEFT, edit, is_painted, people, pictures, quick

AUDIT = ["--detector", "embedded", "--offline", "--coverage-only", "--quiet"]


def numbered(count):
    return [np.full((32, 48, 3), 20 + 8 * index, np.uint8) for index in range(count)]


def numbers(video):
    return [round((picture.mean() - 20) / 8) for picture in video.pictures]


@pytest.mark.parametrize(("source", "name"), [("in.avi", "out.mp4"), ("in.mp4", "out.avi"), ("in.mp4", "out.mkv")])
def test_a_thinned_video_is_even_and_as_long_and_its_sound_is_in_step(tmp_path, source, name):
    video = write_video(tmp_path / source, numbered(25), rate=25, audio=["pcm_s16le"], options={"bf": "0"})
    report = quick(video, tmp_path / name, fps=10)
    output = watch(tmp_path / name)
    assert (report["frames"], numbers(output)) == (10, [0, 2, 5, 7, 10, 12, 15, 17, 20, 22])
    assert output.times == pytest.approx(np.arange(10) / 10, abs=0.002)
    assert output.duration_seconds == pytest.approx(1, abs=0.03)
    assert listen(tmp_path / name)[0].beeps == pytest.approx([BEEP_SECONDS], abs=0.01)


def test_a_trimmed_video_is_thinned_from_its_new_start(tmp_path):
    quick(write_video(tmp_path / "in.mp4", numbered(20), rate=20), tmp_path / "out.mp4", fps=5, start=0.25, end=0.7)
    assert numbers(watch(tmp_path / "out.mp4")) == [5, 9, 13]


def test_a_variable_rate_is_capped_and_no_frame_is_invented(tmp_path):
    times = variable_times(12)
    video = write_video(tmp_path / "in.mp4", numbered(12), times=times, options={"bf": "0"})
    quick(video, tmp_path / "slow.mp4", fps=5)
    quick(video, tmp_path / "same.mp4", fps=500, width=500)
    slow, same = watch(tmp_path / "slow.mp4"), watch(tmp_path / "same.mp4")
    assert numbers(slow) == sorted(set(numbers(slow)))
    assert np.diff(slow.times).min() > 0.199
    assert slow.times == pytest.approx([times[number] for number in numbers(slow)], abs=0.2)
    assert (numbers(same), same.times, same.stored_size) == (list(range(12)), pytest.approx(times), (48, 32))


def test_a_face_too_small_to_find_in_the_output_is_hidden_and_zones_are_in_the_originals_pixels(tmp_path):
    source = tmp_path / "in.png"
    cv2.imwrite(str(source), people(LEFT)[..., ::-1])
    zones = [{"x": 240, "y": 0, "width": 80, "height": 80}]
    quick(source, tmp_path / "out.png", width=40, fps=1, zones=zones)
    (picture,) = pictures(tmp_path / "out.png")
    assert picture.shape == (18, 40, 3)
    assert is_painted(picture, (6, 5, 14, 13))
    assert is_painted(picture, (30, 0, 40, 10))


def test_a_label_stays_as_high_as_it_must_be_to_be_read(tmp_path):
    cv2.imwrite(str(source := tmp_path / "in.png"), faces.backdrop(480, 240))
    quick(source, tmp_path / "out.png", width=120, label="HELD")
    assert (pictures(tmp_path / "out.png")[0].min(axis=2) > 150).any(axis=1).sum() >= 7


def test_the_audit_checks_what_was_thinned_and_shrunk(tmp_path, capsys):
    video = write_video(tmp_path / "in.mp4", [faces.scene((80 + 2 * i, 72))[0] for i in range(6)], rate=10)
    quick(video, safe := tmp_path / "safe.mp4", fps=5, width=48, audit=True, coverage_only=True)
    untouched = convert(video, tmp_path / "untouched.mp4", width=48).output
    assert main(["audit", str(video), str(untouched), "--width", "48", *AUDIT]) == 1
    assert "face left untouched" in capsys.readouterr().out
    assert main(["audit", str(video), str(safe), "--fps", "5", *AUDIT]) == 2
    assert "if it was shrunk, give its --width" in "".join(capsys.readouterr())


def test_tracks_hold_every_frame_and_a_review_shows_findings_at_their_own(tmp_path):
    video = write_video(tmp_path / "in.mp4", [faces.scene()[0] // 2 + 10 * i for i in range(6)], rate=10)
    quick(video, tmp_path / "first.mp4", fps=5, width=96, save_tracks=(tracks := tmp_path / "t.json"), offline=True)
    (track,) = json.loads(tracks.read_text())["tracks"]
    assert [row[-1] for row in track["faces"]] == ["requested", ""] * 3

    def uncover(content):
        content["settings"]["coverage_only"] = True
        content["tracks"][0]["faces"][4][1:5] = [0, 0, 9, 9]

    edit(tracks, uncover)
    with Session(tracks, None, tmp_path / "out.mp4") as session:
        session.ask_to_render(audits=True)
        session.render_when_asked()
        assert [doubt["frame"] for doubt in session.jobs.check.doubts] == [4]
        shown = [session.jobs.render.jpeg(frame) for frame in range(6)]
        assert [shown.index(jpeg) for jpeg in shown] == [0, 0, 2, 2, 4, 4]


def test_each_changes_a_recipe():
    assert len({make_recipe(Settings(**values), {})[0] for values in ({}, {"fps": 5}, {"width": 640})}) == 3


@pytest.mark.parametrize(
    "values", [{"fps": 0}, {"fps": True}, {"fps": "nan"}, {"width": 8}, {"width": "50%"}, {"fps": 5, "sequence": True}]
)
def test_what_cannot_be_done_is_refused_by_name(values):
    with pytest.raises(StreamdeidError, match=f"^{next(iter(values))} "):
        Settings(**values)
