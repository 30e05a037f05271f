"""Whatever FFmpeg reads as video is anonymised, into a container that can be written."""

import io
import struct

import av
import numpy as np
import pytest
from PIL import Image

from streamdeid import anonymise
from streamdeid.audit.pairing import pair_files
from streamdeid.files.plan import make_plan
from streamdeid.media.demuxing import _DEMUXERS
from tests.media.awkward import write_video
from tests.media.viewing import difference, listen, scene, watch

QUICK = {"detector": "embedded", "mode": "solid"}
FRAMES = scene(3)


def h264_frames(folder):
    path = write_video(folder / "bare.h264", FRAMES, options={"bf": "0"})
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def dahua(frames):
    content, size_and_codec = b"", bytes([0x80, 0, 96 // 8, 64 // 8, 0x81, 0, 8, 10])
    for number, frame in enumerate(frames):
        length, kind = len(frame) + 40, 0xFC if number else 0xFD
        content += b"DHAV" + struct.pack("<3I", kind, number, length)
        content += struct.pack("<IH2B", 0x60420000, 100 * number, len(size_and_codec), 0) + size_and_codec
        content += frame + b"dhav" + struct.pack("<I", length)
    return content


def sd_card(frames):
    content, silence = b"HXVS" + struct.pack("<II4x", 96, 64), b"\0\1\x90\1" + b"\xd5" * 800
    for number, frame in enumerate(frames):
        content += b"HXVF" + struct.pack("<III", len(frame), 100 * number, 1 + bool(number)) + frame
        content += b"HXAF" + struct.pack("<II4x", len(silence), 100 * number) + silence
    return content


def test_a_folder_of_exports(tmp_path):
    (folder := tmp_path / "exports").mkdir()
    frames = h264_frames(tmp_path)
    (folder / "a.dav").write_bytes(dahua(frames))
    (folder / "card.264").write_bytes(sd_card(frames))
    write_video(folder / "b.asf", FRAMES, codec="wmv2", options={"qmax": "2"})
    write_video(folder / "b.mp4", FRAMES)
    write_video(folder / "c.mxf", FRAMES, codec="mpeg2video", rate=25, options={"qmax": "2"})
    write_video(folder / "door.001", FRAMES, muxer="mpegts")
    write_video(folder / "unheard.of", FRAMES, muxer="nut")
    report = anonymise(folder, tmp_path / "safe", QUICK)

    names = ["a.mp4", "b.asf.mp4", "b.mp4", "c.mp4", "card.mp4", "door.001.mp4", "unheard.mp4"]
    outputs = [tmp_path / "safe" / name for name in names]
    assert [file["output"] for file in report["files"]] == list(map(str, outputs))
    assert max(difference(watch(output).pictures, FRAMES) for output in outputs) < 5
    assert watch(tmp_path / "safe/card.mp4").times == pytest.approx([0, 0.1, 0.2])
    assert listen(tmp_path / "safe/card.mp4")[0].end_seconds == pytest.approx(0.3, abs=0.13)
    assert [output for _, output in pair_files(folder, tmp_path / "safe")[0]] == outputs


def test_what_is_no_video_is_left_out_and_a_damaged_export_is_not(tmp_path):
    jpeg = io.BytesIO()
    Image.fromarray(FRAMES[0]).save(jpeg, "JPEG")
    write_video(tmp_path / ".hidden.ts", FRAMES)
    others = {
        "list.m3u8": b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n.hidden.ts\n#EXT-X-ENDLIST\n",
        "notes.txt": b"Minutes of the meeting.\n" * 300,
        "player.exe": np.random.default_rng(0).bytes(20_000),
        "slides.pdf": b"%PDF-1.4\n" + jpeg.getvalue() * 20,
        "empty": b"",
    }
    for name, content in (others | {"broken.dav": b"DHAV"}).items():
        (tmp_path / name).write_bytes(content)
    plan = make_plan([tmp_path], tmp_path / "safe")
    assert [task.name for task in plan.tasks] == ["broken.dav"]
    assert {path.name for path in plan.skipped} == {".hidden.ts", *others}


@pytest.mark.parametrize(("output", "expected"), [(None, "a_anonymised.mp4"), ("safe/", "safe/a.mp4")])
def test_one_export_gets_a_name_that_can_be_written(output, expected, tmp_path):
    (tmp_path / "a.dav").write_bytes(dahua(h264_frames(tmp_path)))
    (task,) = make_plan([tmp_path / "a.dav"], output and f"{tmp_path}/{output}").tasks
    assert task.output == tmp_path / expected


def test_every_allowed_format_is_one_of_ffmpegs():
    assert set(_DEMUXERS.split(",")) <= av.formats_available
