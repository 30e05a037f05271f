"""Speed against deface, the gain from the warm start, and memory against length, side by side in one run.

    python -m pipelines.benchmark CLIP

Each figure is for a whole process, start-up included, unless it says otherwise. Run it on an idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from dataclasses import dataclass
from pathlib import Path

import av

from pipelines.training.data import WORK

DEFACE_PACKAGES = ["deface==1.5.0", "onnx", "onnxruntime"]  # without the last two it takes a slower back end


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float


def measure(*command: str | Path) -> Cost:
    began = time.perf_counter()
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise SystemExit(f"{command[0]} failed: {log.read().decode()[-500:]}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def deface_command() -> Path:
    """In an environment of its own, since it installs another OpenCV."""
    programs = WORK / "deface" / "bin"
    if not (programs / "deface").exists():
        venv.create(programs.parent, with_pip=True)
        subprocess.run([programs / "pip", "install", "--quiet", *DEFACE_PACKAGES], check=True)
    return programs / "deface"


def repeat(clip: Path, target: Path, times: int) -> Path:
    with av.open(target, "w") as output:
        stream, offset = None, 0
        for _ in range(times):
            with av.open(clip) as source:
                stream = stream or output.add_stream_from_template(source.streams.video[0])
                length = 0
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        length += packet.duration or 0
                        packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                        output.mux(packet)
                offset += length
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path, help="an MP4 with a face in it")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def streamdeid(clip: Path, *flags: str) -> tuple[Cost, dict]:
            files = clip, "-o", folder / "out.mp4", "--report", folder / "report.json", "--overwrite"
            fixed = "--detector", "embedded", "--seed", "0", "--device", arguments.device
            cost = measure(sys.executable, "-m", "streamdeid", "run", *files, *fixed, *flags)
            return cost, json.loads((folder / "report.json").read_text())

        deface = measure(deface_command(), arguments.clip, "-o", folder / "deface.mp4")
        warm, report = streamdeid(arguments.clip)
        cold, cold_report = streamdeid(arguments.clip, "--no-warm-start")
        long, _ = streamdeid(repeat(arguments.clip, folder / "long.mp4", 10))
    frames = report["frames"]
    figures = {
        "frames": frames,
        "deface_frames_per_second": frames / deface.seconds,
        "streamdeid_frames_per_second": frames / warm.seconds,
        "speed_over_deface": deface.seconds / warm.seconds,
        "warm_start_speed_over_none": cold.seconds / warm.seconds,
        "steps_per_frame_warm": report["optimiser_steps"] / frames,
        "steps_per_frame_cold": cold_report["optimiser_steps"] / frames,
        "peak_megabytes": warm.peak_megabytes,
        "peak_at_ten_times_the_length_over_peak": long.peak_megabytes / warm.peak_megabytes,
        **{f"{stage}_ms_per_frame": 1000 * times["seconds"] / frames for stage, times in report["stages"].items()},
    }
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
