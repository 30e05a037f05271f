"""Speed against deface and plain transcoding, start-up, memory and the warm start's gain, side by side in one run.

    python -m pipelines.benchmarks.speed [CASE...] [--seconds 30] [--extrapolate-deface SECONDS]

Each figure is for a whole process, start-up included. Run it on an idle machine. docs/speed.md gives the method.
"""

import argparse
import json
import multiprocessing
import subprocess
import sys
import tempfile
import venv
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from pipelines.benchmarks import speed_clips
from pipelines.benchmarks.speed_clips import CLIPS, FRAME_RATE
from pipelines.benchmarks.speed_measures import Cost, compile_package, describe_output, measure
from pipelines.training.data import SHARED, WORK

DEFACE_PACKAGES = ["deface==1.5.0", "onnx", "onnxruntime"]  # without the last two it takes a slower back end
DEFACE_START_UP_FRAMES = 4
START_UP_REPEATS = 3
SMALL, LARGE, _, EMPTY, _ = CLIPS
STREET = SHARED / "data" / "street"
CASES = [*CLIPS, "street", "start-up", "memory", "warm-start"]
# The same decoder, encoder and settings as a run, with nothing in between.
TRANSCODE = """
import sys, pathlib
from streamdeid.media import open_sink, open_source
with open_source(pathlib.Path(sys.argv[1])) as source, open_sink(pathlib.Path(sys.argv[2]), source) as sink:
    for frame in source.frames():
        sink.write(frame)
"""
Figures = dict[str, Any]


def deface_command() -> Path:
    """In an environment of its own, since it installs another OpenCV."""
    programs = WORK / "deface" / "bin"
    if not (programs / "deface").exists():
        venv.create(programs.parent, with_pip=True)
        subprocess.run([programs / "pip", "install", "--quiet", *DEFACE_PACKAGES], check=True)
    return programs / "deface"


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options, self._scratch = options, scratch
        self._frames = max(1, round(options.seconds * FRAME_RATE))
        self._tenth = "--end", str(self._frames / FRAME_RATE / 10)

    def figures(self, case: str) -> Figures:
        others = {
            "street": self._street,
            "start-up": self._start_up,
            "memory": self._memory,
            "warm-start": self._warm_start,
        }
        return others[case]() if case in others else self._speed(case)

    def _speed(self, case: str) -> Figures:
        cost, report = self._streamdeid(case)
        ours = _rates(cost, self._frames) | {
            "peak_megabytes": cost.peak_megabytes,
            "detector": report["detector"],
            "faces_replaced_per_frame": report["faces_replaced"] / self._frames,
            "faces_masked_per_frame": report["faces_masked"] / self._frames,
            "stage_ms_per_frame": {
                name: 1000 * one["seconds"] / self._frames for name, one in report["stages"].items()
            },
            "output": describe_output(self._clip(case), self._scratch / "out.mp4"),
        }
        name, theirs = ("transcoding", self._transcode(case)) if case == EMPTY else ("deface", self._deface(case))
        return {f"speed_over_{name}": theirs["seconds"] / cost.seconds, "streamdeid": ours, name: theirs}

    def _transcode(self, case: str) -> Figures:
        cost = measure(sys.executable, "-c", TRANSCODE, self._clip(case), output := self._scratch / "copy.mp4")
        return _rates(cost, self._frames) | {"output": describe_output(self._clip(case), output)}

    def _deface(self, case: str) -> Figures:
        frames, output = self._frames, self._scratch / "deface.mp4"
        if self._options.extrapolate_deface and case != SMALL:
            frames = min(frames, max(round(self._options.extrapolate_deface * FRAME_RATE), 2 * DEFACE_START_UP_FRAMES))
        few = None
        if frames < self._frames:  # first, so that a cold disk cache can only flatter deface's rate
            few = measure(deface_command(), self._clip(case, DEFACE_START_UP_FRAMES), "-o", output)
        cost, note = measure(deface_command(), self._clip(case, frames), "-o", output), "measured on the whole clip"
        if few:
            rest = (self._frames - frames) / (frames - DEFACE_START_UP_FRAMES)
            cost = Cost(
                cost.seconds + (cost.seconds - few.seconds) * rest,
                cost.core_seconds + (cost.core_seconds - few.core_seconds) * rest,
                cost.peak_megabytes,
            )
            note = f"EXTRAPOLATED to {self._frames} frames from runs on the first {DEFACE_START_UP_FRAMES} and {frames}"
        return _rates(cost, self._frames) | {"time": note, "output": describe_output(self._clip(case, frames), output)}

    def _street(self) -> Figures:
        """Each clip as it is, of 4 to 8 seconds. We hide heads and plates too, and deface only faces."""
        figures = {}
        for path in sorted(STREET.glob("*.mp4")):
            ours, report = self._run(path, "--config", "surveillance", "--people-detector", "embedded")
            theirs = measure(deface_command(), path, "-o", self._scratch / "deface.mp4")
            figures[path.stem] = {
                "speed_over_deface": theirs.seconds / ours.seconds,
                "streamdeid": _rates(ours, report["frames"]),
                "deface": _rates(theirs, report["frames"]),
            }
        return figures

    def _start_up(self) -> Figures:
        """A job of one frame, to its exit. The best of a few, taken in turns."""
        torch, job, help_page = zip(
            *(
                (
                    measure(sys.executable, "-c", "import torch").seconds,
                    self._streamdeid(SMALL, "--end", str(0.5 / FRAME_RATE))[0].seconds,
                    measure(sys.executable, "-m", "streamdeid", "--help").seconds,
                )
                for _ in range(START_UP_REPEATS)
            ),
            strict=True,
        )
        seconds = {"import_torch": min(torch), "first_frame": min(job), "help": min(help_page)}
        return {"first_frame_over_import_torch": min(job) / min(torch), "seconds": seconds}

    def _memory(self) -> Figures:
        """Of one worker, which starts no second process."""
        whole, tenth = (self._streamdeid(LARGE, "--jobs", "1", *end)[0].peak_megabytes for end in ((), self._tenth))
        return {"peak_megabytes": whole, "over_peak_on_a_tenth_of_the_clip": whole / tenth}

    def _warm_start(self) -> Figures:
        """On a tenth of the clip, which start-up would swamp, so these speeds leave it out."""
        warm, cold = (self._streamdeid(SMALL, *self._tenth, *flags)[1] for flags in ([], ["--no-warm-start"]))
        return {
            "speed_over_none_without_start_up": warm["frames_per_second"] / cold["frames_per_second"],
            "steps_per_frame_warm": warm["optimiser_steps"] / warm["frames"],
            "steps_per_frame_cold": cold["optimiser_steps"] / cold["frames"],
        }

    def _streamdeid(self, case: str, *flags: str) -> tuple[Cost, Figures]:
        return self._run(self._clip(case), *flags)

    def _run(self, clip: Path, *flags: str) -> tuple[Cost, Figures]:
        report = self._scratch / "report.json"
        files = clip, "-o", self._scratch / "out.mp4", "--report", report, "--overwrite"
        fixed = "--detector", self._options.detector, "--seed", "0", "--device", self._options.device
        cost = measure(sys.executable, "-m", "streamdeid", "run", *files, *fixed, *flags)
        return cost, json.loads(report.read_text())

    def _clip(self, case: str, frames: int | None = None) -> Path:
        # Building takes memory, which `measure` would count. A fork would hang in OpenCV's pool of threads.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
            return apart.submit(speed_clips.clip, case, frames or self._frames, self._options.clips).result()


def _rates(cost: Cost, frames: int) -> Figures:
    return {
        "seconds": cost.seconds,
        "frames_per_second": frames / cost.seconds,
        "core_ms_per_frame": 1000 * cost.core_seconds / frames,
    }


def _rounded(figures: Any) -> Any:
    if isinstance(figures, dict):
        return {name: _rounded(value) for name, value in figures.items()}
    return round(figures, 2) if isinstance(figures, float) else figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all of {', '.join(CASES)}")
    parser.add_argument("--seconds", type=float, default=30, help="the length of each clip")
    parser.add_argument(
        "--extrapolate-deface", type=float, metavar="SECONDS", help="at 1080p, run deface on only this much of a clip"
    )
    parser.add_argument("--detector", default="embedded")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--clips", type=Path, default=WORK / "benchmark", help="where the built clips are kept")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}; choose from {', '.join(CASES)}")
    compile_package()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options, Path(scratch))
        for case in options.cases or CASES:
            length = {} if case == "street" else {"clip_seconds": options.seconds}
            figures = {"case": case} | length | benchmark.figures(case)
            print(json.dumps(_rounded(figures), indent=2), flush=True)


if __name__ == "__main__":
    main()
