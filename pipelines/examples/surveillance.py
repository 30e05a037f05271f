"""Hand over part of a recording: python -m pipelines.examples.surveillance RECORDING OUTPUT START END"""

import sys

from streamdeid import Settings, anonymise


def main(recording: str, output: str, start: str, end: str) -> None:
    burnt_in_camera_name = {"x": 0, "y": 0, "width": "40%", "height": "6%"}
    settings = Settings.load("surveillance", start=start, end=end, zones=[burnt_in_camera_name])
    report = anonymise(recording, output, settings, progress=True)
    print(f"{report['faces_replaced']} faces replaced and {report['faces_masked']} masked")


if __name__ == "__main__":
    main(*sys.argv[1:])
