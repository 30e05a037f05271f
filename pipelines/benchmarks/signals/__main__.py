"""How well --save-signals agrees with MediaPipe, and how well its signals link portraits.

It needs MediaPipe in the virtual environment work/mediapipe.
"""

import argparse
import json

from pipelines.benchmarks.signals import agreement, linking


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.parse_args()
    if not agreement.MEDIAPIPE.exists():
        parser.error(f"{agreement.MEDIAPIPE} is missing: make that virtual environment and install mediapipe in it")
    for sizes, found in agreement.figures().items():
        print(sizes, "faces", json.dumps(found), flush=True)
    print("portraits", json.dumps(linking.figures()))


if __name__ == "__main__":
    main()
