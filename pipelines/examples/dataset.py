"""Prepare a folder for release: python -m pipelines.examples.dataset FOLDER OUTPUT_FOLDER

Run it again after a stop, or after correcting a file, and it does only what remains.
"""

import sys
from pathlib import Path

from streamdeid import Settings, anonymise


def main(folder: str, output: str) -> int:
    tracks = f"{Path(output).resolve()}.private/tracks"
    settings = Settings.load("dataset", audit=True, coverage_only=True, save_tracks=tracks, tracks=tracks)
    report = anonymise(folder, output, settings, progress=True)
    doubtful = [file for file in report["files"] if file["error"] or file["damaged"] or not file["tracks"]]
    for file in doubtful:
        print("Look at", file["input"])
    return int(any(file["error"] for file in doubtful))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
