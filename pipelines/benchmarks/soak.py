"""Break everything round a relay for half an hour, and check every frame it sent or recorded for the real face.

    python -m pipelines.benchmarks.soak [--minutes 30] [--rounds 3]

One MediaMTX carries the camera and another the relay's output. Each round has eight kills and stalls, a change of
resolution and a jump of the clock. Memory, threads and handles are read while all is well, just before each fault.
It exits with 1 if a frame is exposed, a recording does not play, video does not return, or anything grows.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from pipelines.rig.footage import Footage, leaked, pictures_in, write_clip
from pipelines.rig.processes import PASSWORD, Camera, Program, Relay, Server, wait_for
from pipelines.rig.viewer import Viewer

RATE, LOOP_FRAMES, SIZES = 5, 40, ((160, 128), (192, 144))
OUTAGE_SECONDS = 8.0  # longer than the relay waits for a stalled peer
MOST_MEMORY_GROWTH = 1.03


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


def has_ended(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def resources(relay: Relay) -> dict[str, float]:
    parent = psutil.Process(relay.process.pid)
    family = [parent, *parent.children()]
    return {
        "megabytes": round(sum(process.memory_info().rss for process in family) / 1e6, 1),
        "threads": sum(process.num_threads() for process in family),
        "handles": sum(process.num_fds() for process in family),
        "processes": len(family),
    }


def exposure(pictures: Iterable[np.ndarray], footage: dict[int, Footage]) -> dict[str, int]:
    verdicts = [footage[picture.shape[1]].is_exposed(picture) for picture in pictures]
    return {"frames": len(verdicts), "exposed": sum(verdicts)}


def soak(folder: Path, minutes: float, rounds: int) -> dict:
    footage = {size[0]: Footage.of_one_face(LOOP_FRAMES, size) for size in SIZES}
    clips = [write_clip(folder / f"{width}.mp4", each.pictures, RATE) for width, each in footage.items()]
    control = exposure((picture for clip in clips for picture in leaked(clip, folder / "leak.mp4", RATE)), footage)
    with ExitStack() as running:
        source, target = running.enter_context(Server(folder)), running.enter_context(Server(folder))
        camera = running.enter_context(Camera(clips[0], source.url("camera"), folder))
        outputs = "-o", target.url("safe"), "--record", folder / "recordings", "--segment", "30s"
        relay = running.enter_context(Relay(folder, source.url("camera"), *outputs, "--detector", "embedded"))
        viewer = running.enter_context(Viewer(target.url("safe")))

        def change_resolution() -> None:
            clips.reverse()
            camera.show(clips[0])

        def wait_for_video() -> float:
            since = time.monotonic()
            wait_for(lambda: viewer.frames_since(since + 2) and relay.metric("healthy"), "video", 120)
            return time.monotonic() - since

        peers = {"camera": camera, "camera's server": source, "output's server": target}
        faults: dict[str, Callable[[], None]] = {
            **{f"kill the {name}": partial(restart, peer) for name, peer in peers.items()},
            **{f"stall the {name}": partial(stall, peer) for name, peer in (peers | {"relay": relay}).items()},
            "kill the relay's child": partial(kill_children, relay),
            "change resolution": change_resolution,
            "jump the clock": camera.jump_clock,
        }
        wait_for_video()
        began, readings = time.monotonic(), []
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
        totals = ("frames", "frames_dropped", "faces_replaced", "faces_masked", "reconnects", "clock_jumps")
        counts = {name: relay.metric(f"{name}_total") for name in totals}
        cores = sum(psutil.Process(relay.process.pid).cpu_times()[:2]) / elapsed
        children = psutil.Process(relay.process.pid).children()
        relay.kill()
        wait_for(lambda: all(map(has_ended, children)), "the killed relay's child to end", 10)

    recordings = [exposure(pictures_in(path), footage) for path in sorted((folder / "recordings").glob("*.mp4"))]
    # The first round is the warm-up. Each later one meets the same faults in the same order.
    by_round = [readings[start + 1 : start + 1 + len(faults)] for start in range(0, rounds * len(faults), len(faults))]
    print(log := relay.log.read_text(), file=sys.stderr)
    return {
        "minutes": round(elapsed / 60, 1),
        "kills_and_stalls": rounds * sum(name.startswith(("kill", "stall")) for name in faults),
        "control": control,
        "viewed": exposure((picture for _, picture in viewer.pictures()), footage),
        "recorded": {key: sum(each[key] for each in recordings) for key in ("frames", "exposed")},
        "recordings": len(recordings),
        "empty_recordings": sum(not each["frames"] for each in recordings),
        "median_by_round": {key: [np.median([r[key] for r in each]) for each in by_round] for key in readings[0]},
        "relay": counts | {"cores_used": round(cores, 2)},
        "log_lines": log.count("\n"),
        "password_in_log": PASSWORD[:4] in log,
    }


def failures(result: dict) -> list[str]:
    medians = result["median_by_round"]
    checks = {
        "the check misses real faces": result["control"]["exposed"] < result["control"]["frames"],
        "a frame is exposed": result["viewed"]["exposed"] or result["recorded"]["exposed"],
        "nothing was seen": not result["viewed"]["frames"] or not result["recorded"]["frames"],
        "a recording has no picture": result["empty_recordings"],
        "memory grows": medians["megabytes"][-1] > medians["megabytes"][:2][-1] * MOST_MEMORY_GROWTH,
        **{f"{key} grow": medians[key][-1] > medians[key][0] for key in ("threads", "handles", "processes")},
        "the log holds the password": result["password_in_log"],
    }
    return [name for name, failed in checks.items() if failed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30.0)
    parser.add_argument("--rounds", type=int, default=3, help="memory is judged from the second to the last")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        result = soak(Path(folder), arguments.minutes, arguments.rounds)
    print(json.dumps(result | {"failures": failures(result)}, indent=2))
    sys.exit(bool(failures(result)))


if __name__ == "__main__":
    main()
