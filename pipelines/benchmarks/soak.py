"""Break everything round a relay for half an hour, and check every frame it sent or recorded for the real face.

    python -m pipelines.benchmarks.soak [--minutes 30] [--rounds 3]

One MediaMTX carries the camera and another the relay's output. The relay hides heads, and reads the camera twice:
`door` draws strangers and is published and recorded, and `yard` blurs and is recorded. Each round has eight kills and
stalls, a change of resolution (the second stream has gradual refresh), a jump of the clock, a full disk and four
reloads. Memory, threads and handles are read while all is well, just before each fault. It exits with 1 if a frame is
exposed, a recording does not play, video does not return, or anything grows. Only root can mount its small disk.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import av
import numpy as np
import psutil

from pipelines.rig.disk import CannotMountError, filled, small_disk
from pipelines.rig.footage import Footage, has_clear_number, leaked, pictures_in, write_clip
from pipelines.rig.processes import PASSWORD, Camera, Program, Relay, Server, wait_for
from pipelines.rig.viewer import Viewer
from streamdeid.live.unnamed import OWNER_NAME

RATE, LOOP_FRAMES, SIZES = 5, 40, ((160, 128), (192, 144))
OUTAGE_SECONDS = 8.0  # longer than the relay waits for a stalled peer
DISK_MEGABYTES = 200
MOST_MEMORY_GROWTH = 1.03


class Config:
    """The relay's file of cameras, and the faults that edit it."""

    def __init__(self, path: Path, source: str, target: str, disk: Path) -> None:
        self.path, self._disk = path, disk
        self._cameras: dict[str, dict[str, object]] = {
            "door": {"input": source, "output": target, "quality": 23},
            "yard": {"input": source, "mode": "blur", "fps": 2},
        }
        self._write()

    def change_a_camera(self, relay: Relay) -> None:
        self._cameras["door"]["quality"] = 20 if self._cameras["door"]["quality"] == 23 else 23
        self._reload(relay)

    def add_a_camera_and_remove_it(self, relay: Relay) -> None:
        self._cameras["gate"] = self._cameras["yard"] | {"mode": "mosaic"}
        self._reload(relay)
        wait_for(lambda: relay.metric("healthy", camera="gate"), "the new camera")
        del self._cameras["gate"]
        self._reload(relay)

    def spoil(self, relay: Relay) -> None:
        self.path.write_text("[[cameras]\n")
        if relay.reload():
            raise SystemExit("a bad config was taken")
        self._write()

    def _reload(self, relay: Relay) -> None:
        frames = relay.metric("frames_total", camera="yard")
        self._write()
        if not relay.reload() or relay.metric("frames_total", camera="yard") < frames:
            raise SystemExit("a good config was refused, or an unchanged camera was restarted")

    def _write(self) -> None:
        lines = [f"record = {json.dumps(str(self._disk))}", 'segment = "30s"']
        for name, keys in self._cameras.items():
            lines += [
                "[[cameras]]",
                *(f"{key} = {json.dumps(value)}" for key, value in ({"name": name} | keys).items()),
            ]
        self.path.write_text("\n".join(lines))


def restart(program: Program) -> None:
    program.kill()
    time.sleep(OUTAGE_SECONDS)
    program.start()


def stall(program: Program) -> None:
    program.stall()
    time.sleep(OUTAGE_SECONDS)
    program.resume()


def kill_children(relay: Relay) -> None:
    for child in psutil.Process(relay.process.pid).children():
        child.kill()


def fill(disk: Path, relay: Relay) -> None:
    with filled(disk):
        wait_for(lambda: not relay.metric("up", part="record"), "every recording to meet the full disk")
        time.sleep(OUTAGE_SECONDS)


def resources(relay: Relay) -> dict[str, float]:
    parent = psutil.Process(relay.process.pid)
    family = [parent, *parent.children()]
    return {
        "megabytes": round(sum(process.memory_info().rss for process in family) / 1e6, 1),
        "threads": sum(process.num_threads() for process in family),
        "handles": sum(process.num_fds() for process in family),
        "processes": len(family),
    }


def exposure(pictures: Iterable[np.ndarray], footage: dict[int, Footage]) -> Counter[str]:
    counts = Counter({"frames": 0, "exposed": 0, "unreadable": 0})
    for picture in pictures:
        is_clear = has_clear_number(picture)
        counts.update(
            frames=1, unreadable=not is_clear, exposed=is_clear and footage[picture.shape[1]].is_exposed(picture)
        )
    return counts


def recorded(disk: Path, footage: dict[int, Footage]) -> Counter[str]:
    """Of every file, so that one left half written counts as a recording that does not play."""
    counts = exposure((), footage)
    for path in set(disk.iterdir()) - {disk / OWNER_NAME}:
        try:
            own = exposure(pictures_in(path), footage)
        except av.FFmpegError:
            own = Counter()
        counts.update(own, files=1, unplayable=not own["frames"])
    return counts


def soak(folder: Path, disk: Path, minutes: float, rounds: int) -> dict:
    footage = {size[0]: Footage.of_one_face(LOOP_FRAMES, size) for size in SIZES}
    clips = [
        write_clip(folder / f"{width}.mp4", each.pictures, RATE, **{"x264-params": f"intra-refresh={refresh}"})
        for refresh, (width, each) in enumerate(footage.items())
    ]
    control = exposure((picture for clip in clips for picture in leaked(clip, folder / "leak.mp4", RATE)), footage)
    with ExitStack() as running:
        source, target = running.enter_context(Server(folder)), running.enter_context(Server(folder))
        camera = running.enter_context(Camera(clips[0], source.url("camera"), folder))
        config = Config(folder / "cameras.toml", source.url("camera"), target.url("safe"), disk)
        flags = "--hide", "heads", "--detector", "embedded", "--offline", "--report", folder / "report.json"
        relay = running.enter_context(Relay(folder, config.path, *flags))
        viewer = running.enter_context(Viewer(target.url("safe")))

        def change_resolution() -> None:
            clips.reverse()
            camera.show(clips[0])

        def wait_for_video() -> None:
            since = time.monotonic()
            wait_for(lambda: viewer.frames_since(since + 2) and relay.metric("healthy") == 2, "video", 120)

        peers = {"camera": camera, "camera's server": source, "output's server": target}
        faults: dict[str, Callable[[], None]] = {
            **{f"kill the {name}": partial(restart, peer) for name, peer in peers.items()},
            **{f"stall the {name}": partial(stall, peer) for name, peer in (peers | {"relay": relay}).items()},
            "kill the relay's child": partial(kill_children, relay),
            "change resolution": change_resolution,
            "jump the clock": camera.jump_clock,
            "fill the disk": partial(fill, disk, relay),
            "reload a changed camera": partial(config.change_a_camera, relay),
            "reload a bad config": partial(config.spoil, relay),
            "reload with a camera more, then without": partial(config.add_a_camera_and_remove_it, relay),
        }
        wait_for_video()
        began, cpu_before, readings = time.monotonic(), relay.cpu_seconds(), []
        interval_seconds = minutes * 60 / (rounds * len(faults) + 1)
        for number, name in enumerate([*list(faults) * rounds, None], 1):
            time.sleep(max(0.0, began + number * interval_seconds - time.monotonic()))
            wait_for_video()
            readings.append(resources(relay))
            print(f"{time.monotonic() - began:6.0f} s {readings[-1]} {name or ''}", file=sys.stderr, flush=True)
            if name:
                faults[name]()
                wait_for_video()
        elapsed = time.monotonic() - began
        cores, reloads = (relay.cpu_seconds() - cpu_before) / elapsed, relay.metric("reloads_total")
        relay.process.terminate()
        status = relay.process.wait(60)

    # The first round is the warm-up. Each later one meets the same faults in the same order.
    by_round = [readings[start + 1 : start + 1 + len(faults)] for start in range(0, rounds * len(faults), len(faults))]
    print(log := relay.log.read_text(), file=sys.stderr)
    cameras = json.loads((folder / "report.json").read_text())["cameras"]
    totals = ("frames", "frames_dropped", "frames_written", "frames_lost", "faces_replaced", "mask_reasons")
    return {
        "minutes": round(elapsed / 60, 1),
        "kills_and_stalls": rounds * sum(name.startswith(("kill", "stall")) for name in faults),
        "full_disks": rounds,
        "reloads": reloads,
        "control": control,
        "viewed": exposure((picture for _, picture in viewer.pictures()), footage),
        "recorded": recorded(disk, footage),
        "median_by_round": {key: [np.median([r[key] for r in each]) for each in by_round] for key in readings[0]},
        "cameras": {camera["name"]: {key: camera[key] for key in (*totals, "regions_masked")} for camera in cameras},
        "cores_used": round(cores, 2),
        "exit_status": status,
        "log_lines": log.count("\n"),
        "password_in_log": PASSWORD[:4] in log,
    }


def failures(result: dict) -> list[str]:
    medians, outputs = result["median_by_round"], (result["viewed"], result["recorded"])
    said_recorded = sum(camera["frames_written"]["record"] for camera in result["cameras"].values())
    checks = {
        "the check misses real faces": result["control"]["exposed"] < result["control"]["frames"],
        "a frame is exposed": any(output["exposed"] for output in outputs),
        "a frame could not be checked": any(output["unreadable"] for output in outputs),
        "nothing was seen": not all(output["frames"] for output in outputs),
        "a recording does not play": result["recorded"]["unplayable"],
        "the report miscounts the recorded frames": said_recorded != result["recorded"]["frames"],
        "memory grows": medians["megabytes"][-1] > medians["megabytes"][:2][-1] * MOST_MEMORY_GROWTH,
        **{f"{key} grow": medians[key][-1] > medians[key][0] for key in ("threads", "handles", "processes")},
        "the relay ended with an error": result["exit_status"],
        "the log holds the password": result["password_in_log"],
    }
    return [name for name, failed in checks.items() if failed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30.0)
    parser.add_argument("--rounds", type=int, default=3, help="memory is judged from the second to the last")
    arguments = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as folder, small_disk(Path(folder, "disk"), DISK_MEGABYTES) as disk:
            result = soak(Path(folder), disk, arguments.minutes, arguments.rounds)
    except CannotMountError as error:
        sys.exit(str(error))
    print(json.dumps(result | {"failures": failures(result)}, indent=2))
    sys.exit(bool(failures(result)))


if __name__ == "__main__":
    main()
