"""What a container's crop hid from players stays hidden."""

import json
import struct

import av
import numpy as np
import pytest
from PIL import Image

from streamdeid.downloads.hub import sha256_of
from tests.media.awkward import write_video
from tests.media.viewing import HEIGHT, WIDTH, convert, difference, scene, watch
from tests.release.material import pictures, quick

FRAMES = scene(3)
_BOXES_AROUND_A_CROP = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1")


def aperture(left, top, width, height):
    halves = 2 * width, 2 * height, 2 * left + width - WIDTH, 2 * top + height - HEIGHT
    return struct.pack(">I4s", 40, b"clap") + b"".join(struct.pack(">2i", number, 2) for number in halves)


def cropped_mov(folder, crop, **settings):
    path = write_video(folder / "in.mov", FRAMES, **settings)
    content = bytearray(path.read_bytes())
    index_at = content.rindex(b"moov")
    for name in _BOXES_AROUND_A_CROP:
        at = content.index(name, index_at) - 4
        content[at : at + 4] = (int.from_bytes(content[at : at + 4]) + len(crop)).to_bytes(4)
    at = content.index(b"avcC", index_at) - 4
    path.write_bytes(content[:at] + crop + content[at:])
    return path


def remuxed(path, suffix):
    """FFmpeg reads the crop, and writes it in the other container's own way."""
    with av.open(path) as source, av.open(path.with_name(f"again{suffix}"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux(video=0)):
            packet.stream = stream
            target.mux(packet)
    return path.with_name(f"again{suffix}")


@pytest.mark.parametrize("suffix", [".mov", ".mp4", ".mkv"])
@pytest.mark.parametrize(("left", "top", "width", "height"), [(40, 4, 56, 48), (3, 9, 61, 33)])
def test_a_video_shows_only_what_a_player_showed(left, top, width, height, suffix, tmp_path):
    path = cropped_mov(tmp_path, aperture(left, top, width, height))
    result = convert(path if suffix == ".mov" else remuxed(path, suffix), tmp_path / "out.mp4")
    shown = [rgb[top : top + height, left : left + width] for rgb in FRAMES]
    assert difference(result.seen, shown) < 3
    assert difference(watch(result.output).pictures, shown) < 4
    assert "edges that a crop hid" in result.source.dropped


def test_the_crop_comes_before_the_turn(tmp_path):
    path = cropped_mov(tmp_path, aperture(40, 4, 56, 48), prepare=lambda _, stream: stream.set_display_rotation(90))
    assert difference(convert(path, tmp_path / "out.mp4").seen, [np.rot90(rgb[4:52, 40:]) for rgb in FRAMES]) < 3


@pytest.mark.parametrize("turns", [0, 1, 2])
def test_tracks_that_the_first_release_saved_for_the_whole_picture_still_cover_their_places(tmp_path, turns):
    path = cropped_mov(tmp_path, aperture(40, 4, 48, 48), prepare=lambda _, out: out.set_display_rotation(90 * turns))
    (wanted := np.zeros(FRAMES[0].shape[:2], bool))[10:30, 50:70] = True
    rows, columns = np.nonzero(whole := np.rot90(wanted, turns))
    box = [int(side) for side in (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)]
    tracks = {"version": 1, "input": str(path), "input_sha256": sha256_of(path), "settings": {}, "face_count": 0}
    tracks |= {"width": whole.shape[1], "height": whole.shape[0], "tracks": [], "times_seconds": [0] * len(FRAMES)}
    tracks["boxes"] = [{"first_frame": 0, "last_frame": len(FRAMES) - 1, "box_px": box}]
    (tmp_path / "t.json").write_text(json.dumps(tracks))
    quick(path, tmp_path / "out.mp4", tracks=tmp_path / "t.json")
    is_dark = (np.abs(pictures(tmp_path / "out.mp4")[-1].astype(int) - 24) < 14).all(axis=2)
    assert (is_dark == np.rot90(wanted[4:52, 40:88], turns)).mean() > 0.97


@pytest.mark.parametrize("crop", [aperture(0, 0, 200, 64), aperture(0, 0, 0, 0), aperture(0, 0, 8, 8)[:8] + bytes(32)])
def test_an_impossible_crop_is_ignored(crop, tmp_path):
    assert difference(convert(cropped_mov(tmp_path, crop), tmp_path / "out.mp4").seen, FRAMES) < 3


def test_an_avif_shows_only_what_a_viewer_showed(tmp_path):
    """A colour profile of the same length holds the crop's place, so that no offset in the file moves."""
    path, stand_in = tmp_path / "in.avif", b"x" * 28
    Image.fromarray(FRAMES[0]).save(path, icc_profile=stand_in, quality=95, speed=10)
    content = path.read_bytes().replace(b"\0\0\0\x28colrprof" + stand_in, aperture(40, 4, 56, 48))
    at = content.index(b"ipma") + 14
    assert content[at + 4] == 4  # its place among the picture's properties, where a crop must be marked essential
    path.write_bytes(content[: at + 4] + b"\x84" + content[at + 5 :])
    assert difference(convert(path, tmp_path / "out.png").seen, [FRAMES[0][4:52, 40:]]) < 3
