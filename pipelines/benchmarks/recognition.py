"""How often --keep and --pseudonyms take one person for another, on two photos each of many people.

    python -m pipelines.benchmarks.recognition FIRST_PHOTOS SECOND_PHOTOS RECOGNISER

The two folders hold one photo a person, under the same names.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from streamdeid.identities.keep import embed_photo, frames_to_keep
from streamdeid.identities.pseudonyms import Pseudonyms
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.recogniser import MATCH_COSINE, open_recogniser
from streamdeid.vision.sightings import FaceSpotter


def main(first: str, second: str, network: str) -> None:
    finder = FaceSpotter(open_detector("embedded", offline=True))
    recogniser = open_recogniser(network, offline=False)
    names = sorted(path.name for path in Path(first).iterdir())
    photos, seen = (
        np.array([embed_photo(Path(folder, name), finder, recogniser, MATCH_COSINE) for name in names])
        for folder in (first, second)
    )
    cosines, same = photos @ seen.T, np.eye(len(names), dtype=bool)
    kept = np.vectorize(lambda cosine: bool(frames_to_keep({0: cosine}, 1, MATCH_COSINE)))(cosines)
    print(f"--keep: {kept[same].sum()} of {same.sum()} people kept (lowest cosine {cosines[same].min():.2f})")
    print(f"--keep: {kept[~same].sum()} of {(~same).sum()} others kept (highest cosine {cosines[~same].max():.2f})")
    print(f"the recogniser's own threshold would keep {(cosines[~same] >= MATCH_COSINE).sum()} of those others")
    with tempfile.TemporaryDirectory() as folder:
        pseudonyms = Pseudonyms(Path(folder, "people.jsonl"), recogniser, MATCH_COSINE)
        given, again = (np.array(list(map(pseudonyms.seed_for, faces))) for faces in (photos, seen))
    print(
        f"--pseudonyms: {len(set(given))} strangers for {len(names)} people; {(given == again).sum()} got theirs again"
    )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
