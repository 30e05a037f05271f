import av
import numpy as np

from pipelines.rig.processes import wait_for
from pipelines.rig.viewer import Viewer
from streamdeid.replacers.masks import SOLID_RGB


def solid_share(picture):
    """Above the frame's number."""
    return (np.abs(picture[: len(picture) * 5 // 6].astype(int) - SOLID_RGB).max(axis=2) < 8).mean()


def test_each_camera_has_its_own_mode_region_hide_rate_width_and_zones(mjpeg, footage, relaying, recorded, tmp_path):
    own = {
        "plain": "",
        "blurred": 'mode = "blur"',
        "head": 'region = "head"',
        "people": 'hide = ["people"]',
        "small": "fps = 2\nwidth = 80",
        "window": 'zones = [{ points = [[0, 0], ["100%", 0], [0, "100%"]], invert = true }]',
    }
    tables = (f"[[cameras]]\nname = '{name}'\ninput = '{mjpeg.url()}'\n{lines}\n" for name, lines in own.items())
    (path := tmp_path / "cameras.toml").write_text("".join(tables))
    with relaying(path, tmp_path / "rec", hide="none", fps=5) as relay:
        for name in own:
            relay.until("frames_total", 2, camera=name)
    solid = {name: np.mean([solid_share(picture) for picture in recorded(name)]) for name in own}
    assert solid["blurred"] < 0.01 < solid["plain"] < 0.8 * solid["head"]
    assert solid["window"] > 0.45
    assert not any(footage.is_exposed(picture) for name in ("plain", "blurred", "head") for picture in recorded(name))
    assert {picture.shape for picture in recorded("small")} == {(64, 80, 3)}
    entries = {entry["name"]: entry for entry in relay.report["cameras"]}
    assert [name for name, entry in entries.items() if entry["regions_masked"]] == ["people"]
    assert relay.report["people_detector"] and entries["blurred"]["settings"]["mode"] == "blur"
    with av.open(min(tmp_path.glob("rec/small_*"))) as recording:
        times = [frame.time for frame in recording.decode(video=0)]
    assert len(times) <= 1.5 + 2 * times[-1] and entries["small"]["frames"] < entries["small"]["frames_received"]


def test_one_camera_goes_to_several_servers_and_folders_that_fail_apart(server, mjpeg, relaying, recorded, tmp_path):
    outputs = [server.url("a", "wrong"), str(tmp_path / "other"), server.url("b"), str(tmp_path / "rec")]
    (path := tmp_path / "cameras.toml").write_text(
        f"[[cameras]]\nname = 'door'\ninput = '{mjpeg.url()}'\noutput = {outputs}"
    )
    with relaying(path, hide="none") as relay, Viewer(server.url("b")) as viewer:
        relay.until("up", part="publish_2")
        wait_for(viewer.frames_since, "video")
    (camera,) = relay.report["cameras"]
    assert list(camera["outputs"]) == ["publish", "publish_2", "record", "record_2"]
    assert camera["frames_written"]["publish"] == 0
    assert camera["frames_written"]["record"] == camera["frames_written"]["record_2"] == len(recorded())
    assert len(list(tmp_path.glob("other/door_*"))) == len(list(tmp_path.glob("rec/door_*")))
