"""One file with --jobs 2 on two cores, against the same file without it on one core. The goal is 1.75 times as fast.

    python -m pipelines.benchmarks.split [--seconds 120] [--seeds 3] [FLAGS FOR RUN...]

Each figure is for the whole command, start-up included, summed over the seeds: a split run draws other strangers,
and one stranger may take four times the optimiser steps of another. Run it on an idle Linux machine.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from pipelines.benchmarks.speed_clips import CLIPS, FRAME_RATE, clip
from pipelines.benchmarks.speed_measures import compile_package, measure
from pipelines.training.data import WORK

_FROM_REPORT = ("parts", "frames", "tracks", "faces_replaced", "faces_masked", "optimiser_steps")


def figures_of_run(source: Path, flags: list[str], cores: int, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        files = source, "-o", Path(scratch, "out.mp4"), "--report", report
        fixed = "--detector", "embedded", "--seed", str(seed), "--device", "cpu", "--jobs", str(cores)
        cost = measure(sys.executable, "-m", "streamdeid", "run", *files, *fixed, *flags, cores=cores)
        (file,) = json.loads(report.read_text())["files"]
    counts = {key: file[key] for key in _FROM_REPORT if key in file}
    return {"seconds": round(cost.seconds, 2), "core_seconds": round(cost.core_seconds, 2)} | counts


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--seconds", type=float, default=120, help="the clip's length; under 60 it is not split")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--case", choices=CLIPS, default="360p-one-face")
    parser.add_argument("--clips", type=Path, default=WORK / "benchmark", help="where the built clips are kept")
    options, flags = parser.parse_known_args()
    source = clip(options.case, round(options.seconds * FRAME_RATE), options.clips)
    compile_package()
    pairs = [[figures_of_run(source, flags, cores, seed) for cores in (1, 2)] for seed in range(options.seeds)]
    whole, split = (
        {key: round(sum(run[key] for run in runs), 2) for key in runs[0]} for runs in zip(*pairs, strict=True)
    )
    ratios = {
        "speed_over_one_core": round(whole["seconds"] / split["seconds"], 2),
        "processor_time_over_one_core": round(split["core_seconds"] / whole["core_seconds"], 2),
        "speed_by_seed": [round(one["seconds"] / two["seconds"], 2) for one, two in pairs],
    }
    about = {"case": options.case, "clip_seconds": options.seconds}
    print(json.dumps(about | ratios | {"one_core": whole, "split": split}, indent=2))


if __name__ == "__main__":
    main()
