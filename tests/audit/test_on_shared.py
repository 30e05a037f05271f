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


@pytest.mark.parametrize(
    ("clip", "part", "verdict"),
    [("store-aisle.mp4", {"end": 1}, "unchecked"), ("signing-again.mkv", {"start": 1.8}, "exposed")],
)
def test_a_copy_never_passes_and_a_run_does_despite_shelves_hands_and_a_skull(audit, tmp_path, clip, part, verdict):
    flags = [f"--{name}={value}" for name, value in part.items()]
    with open_source(CLIPS / clip, start_seconds=part.get("start", 0), end_seconds=part.get("end")) as source:
        copy = write_video(tmp_path / "copy.mp4", [frame.rgb() for frame in source.frames()])
    result = audit(CLIPS / clip, copy, "--coverage-only", *flags)
    assert result.report["verdict"] == verdict
    assert len({finding["track"] for finding in result.findings}) == (verdict == "exposed")
    run = ["run", str(CLIPS / clip), "-o", str(tmp_path / "out.mp4"), "--detector=embedded", "--mode=blur", *flags]
    assert main([*run, "--audit", "--coverage-only"]) == 0


def test_a_street_camera_passes_only_with_its_heads_hidden(audit, tmp_path):
    clip, output = SHARED / "data" / "street" / "TUD-Stadtmitte.mp4", tmp_path / "out.mp4"
    copy = write_video(tmp_path / "copy.mp4", frames_of(clip, 0.5))
    assert "nothing_hidden" in {doubt["kind"] for doubt in audit(clip, copy, "--coverage-only", "--end=0.5").doubts}
    run = ["run", str(clip), "-o", str(output), "--detector=embedded", "--mode=blur", "--end=0.5", "--hide=heads"]
    assert main([*run, "--audit", "--coverage-only"]) == 0
