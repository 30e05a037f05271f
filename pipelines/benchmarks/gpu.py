"""Both packs' speed with one face at 1080p, against the goals for an H100, and the gain from the warm start.

    python -m pipelines.benchmarks.gpu [CLIP]

Speeds leave out start-up and loading. On a CPU it gives only the optimiser's steps per frame.
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import torch

from pipelines.rig.stand_in_pack import write_stand_in_pack
from pipelines.training.data import CHECKOUT
from streamdeid import Settings, StreamdeidError, anonymise
from streamdeid.media import open_source
from streamdeid.replacers.packs.choose import check_files
from streamdeid.vision.device import choose_device

GOALS = {"compact": {"frames_per_second": 500}, "paper": {"frames_per_second": 25, "speed_over_per_frame": 10}}
GPU_FRAMES = {"compact": 3000, "paper": 300}
PER_FRAME_SHARE = 10  # the per-frame method costs the same in every frame, so it gets a tenth of them


def write_1080p(clip: Path, target: Path, count: int | None) -> int:
    """The clip, fitted into 1920 x 1080. To reach `count` it plays to and fro, since a cut would end its tracks."""
    with open_source(clip) as source:
        pictures = [frame.rgb() for frame in itertools.islice(source.frames(), min(count or 300, 300))]
    count = count or len(pictures)
    height, width = pictures[0].shape[:2]
    scale = min(1920 / width, 1080 / height)
    to_1080p = np.array([[scale, 0, (1920 - scale * width) / 2], [0, scale, (1080 - scale * height) / 2]])
    with av.open(target, "w") as output:
        stream = output.add_stream("libx264", rate=25, width=1920, height=1080, options={"preset": "veryfast"})
        for rgb in itertools.islice(itertools.cycle(pictures + pictures[-2:0:-1]), count):
            picture = cv2.warpAffine(rgb, to_1080p, (1920, 1080)).astype(np.uint8, copy=False)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        output.mux(stream.encode())
    return count


def measure(name: str, settings: Settings, clip: Path, count: int | None, folder: Path) -> dict[str, Any]:
    on_gpu, source = settings.device != "cpu", folder / "in.mp4"
    count = write_1080p(clip, source, count or (GPU_FRAMES[name] if on_gpu else None))

    def run(frames: int, **changes: Any) -> dict[str, Any]:
        report = anonymise(source, folder / "out.mp4", settings.model_copy(update={"end": frames / 25, **changes}))
        if "failed" in report["mask_reasons"] or not report["faces_replaced"]:
            raise StreamdeidError(
                f"the {name} pack did not replace the faces: {report['mask_reasons'] or 'none found'}"
            )
        return report

    if on_gpu:
        run(10)  # the first kernels take seconds to load
    warm, cold = run(count), run(max(1, count // PER_FRAME_SHARE), warm_start=False)
    steps, cold_steps = (report["optimiser_steps"] / report["frames"] for report in (warm, cold))
    figures = {
        **{key: warm[key] for key in ("frames", "tracks", "faces_replaced", "faces_masked")},
        "steps_per_frame": round(steps, 3),
        "steps_per_frame_without_warm_start": round(cold_steps, 3),
        "times_fewer_steps": round(cold_steps / steps, 1),
    }
    if on_gpu:
        figures |= {
            "frames_per_second": warm["frames_per_second"],
            "speed_over_per_frame": round(warm["frames_per_second"] / cold["frames_per_second"], 1),
            "codec": warm["files"][0]["codec"],
            "stage_ms_per_frame": {k: round(1000 * t["seconds"] / count, 2) for k, t in warm["stages"].items()},
        }
        figures["h100_goals"] = {key: {"goal": g, "met": figures[key] >= g} for key, g in GOALS[name].items()}
    return figures


def paper_settings(settings: Settings, folder: Path) -> tuple[Settings, str]:
    try:
        check_files(real := settings.model_copy(update={"pack": "paper"}))
    except StreamdeidError as error:
        stand_in = settings.model_copy(update={"pack": str(write_stand_in_pack(folder / "stand-in"))})
        return stand_in, f"RANDOM, so the cost of a step is real, and the number of steps is not ({error})"
    return real, "the public files"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path, nargs="?", help="one face, with no cuts (default: the sample in docs/)")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--packs", nargs="+", choices=GOALS, help="default: both on a GPU, compact on a CPU")
    parser.add_argument("--frames", type=int, help="default: 3,000 and 300 on a GPU; on a CPU the clip's, up to 300")
    parser.add_argument("--models-dir")
    parser.add_argument("--optimise-px", default=1024)
    options = parser.parse_args(arguments)
    if options.frames is not None and options.frames < 1:
        parser.error("--frames should be 1 or more")
    clip = options.clip or CHECKOUT / "docs" / "samples" / "astronaut.mp4"
    try:
        device = choose_device(Settings(device=options.device).device)
        chosen = {"device": str(device), "models_dir": options.models_dir, "optimise_px": options.optimise_px}
        settings = Settings(detector="embedded", seed=0, overwrite=True, **chosen)
        on_gpu = device.type == "cuda"
        results: dict[str, Any] = {"device": torch.cuda.get_device_name(device) if on_gpu else "cpu", "clip": clip.name}
        with tempfile.TemporaryDirectory() as name:
            for pack in options.packs or (list(GOALS) if on_gpu else ["compact"]):
                used, weights = paper_settings(settings, Path(name)) if pack == "paper" else (settings, "packaged")
                results[pack] = {"weights": weights, **measure(pack, used, clip, options.frames, Path(name))}
    except StreamdeidError as error:
        raise SystemExit(f"error: {error}") from None
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
