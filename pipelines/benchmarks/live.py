"""Relay a 720p camera at 15 frames a second with two talking faces, through MediaMTX on loopback.

    python -m pipelines.benchmarks.live [--seconds 45] [--rate 15] [--restarts 3] [--newcomers] [FLAGS FOR THE RELAY]

Two viewers watch, one the camera and one the relay. Every frame shows its number, so a frame's added latency is the
time between its two arrivals, and a dropped frame is one that only the first viewer saw. Then the server, which
carries both streams, is killed and started again. Run it on an idle machine; it takes about 90 seconds.
"""

import argparse
import bisect
import json
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from pipelines.rig import faces
from pipelines.rig.footage import number_of, numbered, write_clip
from pipelines.rig.processes import Camera, Relay, Server, wait_for
from pipelines.rig.viewer import Viewer
from streamdeid.core.mask_reasons import MaskReason

SIZE, LOOP_FRAMES = (1280, 720), 120
WARM_UP_SECONDS, DRAIN_SECONDS, OUTAGE_SECONDS = 5.0, 3.0, 2.0
_COUNTERS = ("frames", "frames_hurried", "frames_masked", "faces_replaced", "faces_masked")


def two_talking_faces(newcomers: bool) -> Iterator[np.ndarray]:
    """With sensor noise everywhere, so that no part of the picture stands still."""
    clip, backdrop, random = faces.talking_head(LOOP_FRAMES), faces.backdrop(*SIZE), np.random.default_rng(0)
    noise = random.normal(0, 2, (SIZE[1] + LOOP_FRAMES, SIZE[0], 1)).round().astype(np.int16)
    for number in range(LOOP_FRAMES):
        there_and_back = min(number, LOOP_FRAMES - 1 - number)
        picture = backdrop.copy()
        picture[180:468, 160:512] = cv2.resize(clip[there_and_back], (352, 288))
        if not newcomers or number < LOOP_FRAMES // 2:  # away for long enough to lose its track
            picture[220:508, 760:1112] = cv2.resize(clip[LOOP_FRAMES // 2 + there_and_back], (352, 288))[:, ::-1]
        grain = noise[random.integers(LOOP_FRAMES) :][: SIZE[1]]
        yield numbered((picture + grain).clip(0, 255).astype(np.uint8), number)


def added_seconds(direct: Viewer, relayed: Viewer, began: float, ended: float, rate: int) -> list[float | None]:
    """For each frame that the camera sent in that time; None if it was dropped."""
    arrivals = defaultdict(list)
    for at, picture in relayed.pictures():
        arrivals[number_of(picture)].append(at)
    delays: list[float | None] = []
    for at, picture in direct.pictures():
        if began <= at < ended:
            times = arrivals[number_of(picture)]
            later = times[bisect.bisect(times, at) :]
            delays.append(later[0] - at if later and later[0] - at < LOOP_FRAMES / rate else None)
    return delays


def seconds_to_return(server: Server, viewer: Viewer) -> float:
    """From the server's new start to the first frame that a viewer can show."""
    server.kill()
    time.sleep(OUTAGE_SECONDS)
    restarted = time.monotonic()
    server.start()
    wait_for(lambda: viewer.key_frames_at[-1] > restarted, "video to return")
    return next(at for at in viewer.key_frames_at if at > restarted) - restarted


def seconds_to_stop(server: Server, relay: Relay) -> float:
    """At its worst: with the server stalled."""
    server.stall()
    began = time.monotonic()
    relay.process.terminate()
    if status := relay.process.wait():
        raise SystemExit(f"the relay exited with {status}: {relay.log.read_text()[-500:]}")
    return time.monotonic() - began


def counted(relay: Relay) -> dict[str, float]:
    masked = {reason.value: relay.metric("faces_masked_total", reason=reason.value) for reason in MaskReason}
    return {name: relay.metric(f"{name}_total") for name in _COUNTERS} | masked


def measure(
    folder: Path, seconds: float, rate: int, restarts: int, newcomers: bool, flags: list[str]
) -> dict[str, object]:
    clip = write_clip(folder / "camera.mp4", two_talking_faces(newcomers), rate)
    with (
        Server(folder) as server,
        Camera(clip, server.url("camera"), folder),
        Relay(folder, server.url("camera"), "-o", server.url("safe"), "--detector", "embedded", *flags) as relay,
        Viewer(server.url("safe")) as relayed,
    ):
        wait_for(lambda: relay.metric("frames_total") and relayed.key_frames_at, "the first safe frame", 120)
        with Viewer(server.url("camera")) as direct:
            time.sleep(WARM_UP_SECONDS)
            before = counted(relay)
            began, cpu_before = time.monotonic(), relay.cpu_seconds()
            time.sleep(seconds)
            ended, cpu = time.monotonic(), relay.cpu_seconds() - cpu_before
            counts = {name: count - before[name] for name, count in counted(relay).items()}
            time.sleep(DRAIN_SECONDS)
        returns = [seconds_to_return(server, relayed) for _ in range(restarts)]
        stop_seconds = seconds_to_stop(server, relay)
    delays = added_seconds(direct, relayed, began, ended, rate)
    kept, faces_seen = [delay for delay in delays if delay], counts["faces_replaced"] + counts["faces_masked"]
    if not kept or not faces_seen:
        raise SystemExit("no frame with a face came through")
    return {
        "cores": os.cpu_count(),
        "camera_frames": len(delays),
        "dropped_percent": round(100 * (1 - len(kept) / len(delays)), 2),
        "added_ms_median": round(1000 * np.median(kept)),
        "added_ms_95th_percentile": round(1000 * np.percentile(kept, 95)),
        "faces_per_frame": round(faces_seen / counts["frames"], 2),
        "faces_replaced_percent": round(100 * counts["faces_replaced"] / faces_seen, 1),
        "faces_masked_percent": {why: round(100 * counts[why] / faces_seen, 1) for why in MaskReason if counts[why]},
        "frames_hurried_percent": round(100 * counts["frames_hurried"] / counts["frames"], 1),
        "frames_masked_for_load_percent": round(100 * counts["frames_masked"] / counts["frames"], 1),
        "relay_cores_used": round(cpu / (ended - began), 2),
        "seconds_to_return_after_restart": [round(value, 2) for value in returns],
        "seconds_to_stop": round(stop_seconds, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--seconds", type=float, default=45.0, help="how long latency and drops are measured")
    parser.add_argument("--rate", type=int, default=15, help="the camera's frames a second")
    parser.add_argument("--restarts", type=int, default=3)
    parser.add_argument("--newcomers", action="store_true", help="one face leaves, and comes anew every 120 frames")
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(Path(folder), **vars(arguments), flags=flags)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
