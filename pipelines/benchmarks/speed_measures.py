"""What the benchmark measures of a process and of the video that it wrote."""

import compileall
import itertools
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import psutil

from pipelines.training.data import WEIGHTS

QUALITY_FRAMES, BLOCK_PX = 24, 40
_X264_SETTINGS = ("crf", "me", "subme", "analyse", "ref", "bframes", "threads")


@dataclass(frozen=True)
class Cost:
    seconds: float
    core_seconds: float
    peak_megabytes: float


def compile_package() -> None:
    """As an installation does, and as torch and deface are."""
    compileall.compile_dir(WEIGHTS.parent, quiet=1)


def measure(*command: str | Path, cores: int | None = None) -> Cost:
    """Keep the calling process small: Linux counts its memory into the command's peak. Only it can limit `cores`."""
    pin = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores]) if cores else None
    began = time.perf_counter()
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=pin) as process:
        ended, sums = threading.Event(), [0]
        threading.Thread(target=_watch_memory, args=(psutil.Process(process.pid), ended, sums), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        ended.set()
        if status:
            log.seek(0)
            raise SystemExit(f"{command[0]} failed: {log.read().decode()[-500:]}")
    largest_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, max(largest_bytes, *sums) / 1e6)


def _watch_memory(process: psutil.Process, ended: threading.Event, sums: list[int]) -> None:
    """The system's own peak is that of the largest process. A child adds what it does not share with others."""
    while not ended.wait(0.5):
        with suppress(psutil.Error):
            sums.append(process.memory_info().rss + sum(child.memory_full_info().uss for child in process.children()))


def describe_output(original: Path, output: Path) -> dict[str, Any]:
    with av.open(output) as container:
        video = container.streams.video[0]
        size, bit_rate = f"{video.width}x{video.height}", video.bit_rate or 0
        stated = dict(re.findall(r" (\w+)=([\w.:]+)", bytes(next(container.demux(video)))[:1000].decode("latin-1")))
    return {
        "size": size,
        "x264": " ".join(f"{name}={stated[name]}" for name in _X264_SETTINGS if name in stated),
        "megabits_per_second": bit_rate / 1e6,
        "median_block_psnr": _median_block_psnr(original, output),
    }


def _median_block_psnr(original: Path, output: Path) -> float:
    """In dB of luma. Faces take under half the blocks, so this is the fidelity of what was meant to stay."""
    errors = []
    with av.open(original) as one, av.open(output) as other:
        for pair in itertools.islice(zip(one.decode(video=0), other.decode(video=0), strict=False), QUALITY_FRAMES):
            width, height = pair[0].width, pair[0].height
            # deface stretches its output to a multiple of 16.
            before, after = (image.reformat(width, height, "yuv420p", interpolation="BICUBIC") for image in pair)
            squares = (before.to_ndarray()[:height].astype(np.float32) - after.to_ndarray()[:height]) ** 2
            errors.append(cv2.resize(squares, (width // BLOCK_PX, height // BLOCK_PX), interpolation=cv2.INTER_AREA))
    return float(10 * np.log10(255**2 / max(float(np.median(errors)), 1e-6)))
