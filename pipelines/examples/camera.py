"""Relay a camera and keep a week of it: python -m pipelines.examples.camera CAMERA OUTPUT FOLDER

Write ${NAME} in an address, in single quotes, to take its password from the environment. Ctrl-C stops it.
"""

import logging
import sys

from streamdeid import Settings, anonymise


def main(camera: str, output: str, folder: str) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    report = anonymise(camera, output, Settings(record=folder, segment="5m", retain="7d"))
    print(f"{report['frames']} frames relayed, with {report['faces_replaced']} faces replaced")


if __name__ == "__main__":
    main(*sys.argv[1:])
