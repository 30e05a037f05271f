"""A release of 1,000 tiny files: does it survive three kills, and do time and memory stay flat from 100 files?

    python -m pipelines.benchmarks.release [--files N] [-- FLAGS FOR RUN]

The files are tiny and the faces are masked, so that the bookkeeping is a large part of what is measured.
Time is the processor's, so the machine need not be idle.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
from PIL import Image

SAMPLE = Path(__file__).parents[2] / "docs" / "samples" / "astronaut.mp4"
SUFFIXES = (".png", ".jpg", ".mp4", ".webp", ".jpg", ".png", ".mkv", ".bmp", ".jpg", ".avi")
SIDE_PX, FRAMES, BROKEN_EVERY, KILLS = 64, 3, 97, 3


def make_archive(folder: Path, files: int) -> set[str]:
    """Gives the names of the good files. Every hundred has a text file too."""
    with av.open(SAMPLE) as sample:
        whole = next(sample.decode(video=0)).to_ndarray(format="rgb24")
    height, width = whole.shape[:2]
    face = cv2.resize(whole[: height // 2, width // 5 : width * 7 // 10], (SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
    good = set()
    for number in range(files):
        path = folder / f"day {number // 100:02}" / f"{number:04}{SUFFIXES[number % len(SUFFIXES)]}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name("notes.txt").write_text("not media")
        _write(path, np.roll(face, number % 9 - 4, axis=1))
        if number % BROKEN_EVERY == BROKEN_EVERY // 2:
            path.write_bytes(path.read_bytes()[: 30 * (number % 2)])
        else:
            good.add(path.relative_to(folder).as_posix())
    return good


def _write(path: Path, rgb: np.ndarray) -> None:
    if path.suffix not in (".mp4", ".mkv", ".avi"):
        Image.fromarray(rgb).save(path)
        return
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 10, {"preset": "ultrafast"})
        stream.width = stream.height = SIDE_PX
        for frame in [*(av.VideoFrame.from_ndarray(rgb, "rgb24") for _ in range(FRAMES)), None]:
            container.mux(stream.encode(frame))


def published(folder: Path) -> dict[str, tuple[int, int]]:
    """Each output, with what would change if it were written again."""
    paths = (path for path in folder.rglob("*") if path.suffix in SUFFIXES)
    return {path.relative_to(folder).as_posix(): (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


def start(archive: Path, output: Path, flags: list[str]) -> psutil.Popen:
    command = [sys.executable, "-m", "streamdeid", "run", archive, "-o", output, "--detector", "embedded"]
    return psutil.Popen([*command, "--mode", "solid", "--quiet", *flags], stderr=subprocess.DEVNULL)


def kill_and_resume(archive: Path, output: Path, good: set[str], flags: list[str]) -> None:
    finished: dict[str, tuple[int, int]] = {}
    for kill in range(1, KILLS + 1):
        with start(archive, output, flags) as run:
            while run.poll() is None and len(published(output)) < len(good) * kill // (KILLS + 1):
                time.sleep(0.5)
            expect(run.poll() is None, "the run ended before it could be killed")
            run.kill()
        finished = published(output) | finished
        print(f"killed with {len(finished)} files done")
    expect(start(archive, output, flags).wait() == 1, "broken files should give exit 1")
    now = published(output)
    expect(set(now) == good, "the outputs are not those of the good files")
    expect(finished.items() <= now.items(), "a finished file was redone")
    rows = [json.loads(line) for line in (output / "manifest.jsonl").read_text().splitlines()]
    done = [row for row in rows if row["status"] == "done"]
    expect({row["file"] for row in done} == good, "the manifest lists other files")
    for row in done:
        path = output / row["file"]
        expect(hashlib.sha256(path.read_bytes()).hexdigest() == row["sha256"], f"{path} has another hash")
        with av.open(path) as container:
            frames = len(list(container.decode(video=0)))
        expect(frames == row["frames"] == (FRAMES if path.suffix in (".mp4", ".mkv", ".avi") else 1), f"{path} is cut")
    expect(sum(path.is_file() for path in output.rglob("*")) == len(good) + 2, "something else is in the output")
    faces = sum(row["faces_masked"] + row["faces_replaced"] for row in done)
    print(f"{len(done)} outputs whole, with {faces} faces; {len(rows) - len(done)} files failed; none was redone")


def measure(archive: Path, output: Path, good: set[str], flags: list[str]) -> tuple[float, float]:
    """Processor milliseconds a file, from the first output to the end, and peak megabytes."""
    began, peak = None, 0
    with start(archive, output, flags) as run:
        while run.status() != psutil.STATUS_ZOMBIE:  # not yet reaped, so that its last times can be read
            peak = max(peak, run.memory_info().rss)
            if began is None and (done := len(published(output))):
                began = done, sum(run.cpu_times()[:2])
            if (output / "manifest.jsonl").exists():
                break
            time.sleep(0.02)
        seconds = sum(run.cpu_times()[:2])
    if began is None:
        raise SystemExit("the run wrote nothing")
    return 1000 * (seconds - began[1]) / (len(good) - began[0]), peak / 1e6


def expect(is_true: bool, complaint: str) -> None:
    if not is_true:
        raise SystemExit(f"FAILED: {complaint}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("flags", nargs="*", help="more flags for the runs that are killed, such as --jobs 2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, costs = Path(name), []
        for files in (options.files // 10, options.files):
            shutil.rmtree(folder / "archive", ignore_errors=True)
            good = make_archive(folder / "archive", files)
            costs.append(cost := measure(folder / "archive", folder / f"measured {files}", good, []))
            print(f"{files} files: {cost[0]:.1f} ms a file, {cost[1]:.0f} MB")
        print("ratios: time {:.2f}, memory {:.2f}".format(*np.divide(costs[1], costs[0])))
        kill_and_resume(folder / "archive", folder / "killed", good, options.flags)


if __name__ == "__main__":
    main()
