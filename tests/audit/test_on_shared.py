"""Real clips and a real recogniser."""

import pytest

from streamdeid.cli.main import main
from streamdeid.media import open_source
from tests.media.awkward import write_video
from tests.shared.material import CLIPS, SHARED, needs_shared

pytestmark = needs_shared
JUDGE = SHARED / "models" / "identity-judge.onnx"


def frames_of(path, seconds):
    with open_source(path, end_seconds=seconds) as source:
        return [frame.rgb() for frame in source.frames()]


def test_a_replaced_clip_passes_until_one_real_frame_is_spliced_in(audit, tmp_path):
    clip, output, part = CLIPS / "signing-eat.mkv", tmp_path / "out.mkv", ["--end", "0.5"]
    assert main(["run", str(clip), "-o", str(output), "--seed", "1", "--detector", "embedded", *part]) == 0
    assert audit(clip, output, "--recogniser", JUDGE, *part).code == 0

    frames = frames_of(output, 0.5)
    frames[7] = frames_of(clip, 0.5)[7]
    result = audit(clip, write_video(tmp_path / "spliced.mp4", frames), "--coverage-only", *part)
    assert [(finding["first_frame"], finding["frames"]) for finding in result.findings] == [(7, 1)]


@pytest.mark.parametrize(("clip", "start", "faces"), [("store-aisle.mp4", "0", 0), ("signing-again.mkv", "1.8", 1)])
def test_shelves_and_a_skull_on_a_shirt_are_not_faces(audit, tmp_path, clip, start, faces):
    with open_source(CLIPS / clip, start_seconds=float(start)) as source:
        copy = write_video(tmp_path / "copy.mp4", [frame.rgb() for frame in source.frames()])
    result = audit(CLIPS / clip, copy, "--coverage-only", "--start", start)
    assert result.report["frames"] > 15
    assert len({finding["track"] for finding in result.findings}) == faces
