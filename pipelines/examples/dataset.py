"""Prepare a folder for release: python -m pipelines.examples.dataset FOLDER OUTPUT_FOLDER"""

import sys

from streamdeid import Settings, anonymise


def main(folder: str, output: str) -> int:
    report = anonymise(folder, output, Settings.load("dataset"), progress=True)
    doubtful = [file for file in report["files"] if file["error"] or file["damaged"] or not file["tracks"]]
    for file in doubtful:
        print("Look at", file["input"])
    return int(any(file["error"] for file in doubtful))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
