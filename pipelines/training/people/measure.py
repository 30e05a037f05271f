"""Recall and false finds of the exported people detector on the held-out pictures, from which its thresholds come."""

import numpy as np

from pipelines.training.people.labels import HEAD, KINDS, PERSON, PLATE, LabelledPicture
from pipelines.training.people.samples import load
from streamdeid.core.boxes import areas, overlap_table, shared_table, sizes
from streamdeid.vision.people.detector import SCORE
from streamdeid.vision.people.detectors.embedded import EmbeddedPeopleDetector

SMALLEST_PX = {PERSON: 48, HEAD: 12, PLATE: 24}
SAME_OVERLAP = 0.3  # enough for a mask, which has a margin
THRESHOLDS = np.arange(0.35, 0.76, 0.05)


def scores_of(rows: np.ndarray, labelled: LabelledPicture, number: int) -> tuple[np.ndarray, np.ndarray]:
    """The best score on each labelled object, and the scores of boxes that lie on nothing labelled or ignored."""
    truth, ignored = labelled.boxes(number), labelled.boxes(number, ignored=True)
    is_on = overlap_table(truth, rows) > SAME_OVERLAP
    is_excused = (shared_table(np.vstack([truth, ignored]), rows) > 0.5 * areas(rows[:, :4])).any(axis=0)
    found = (is_on * rows[:, SCORE]).max(axis=1, initial=0)[sizes(truth) >= SMALLEST_PX[number]]
    return found, rows[~is_on.any(axis=0) & ~is_excused, SCORE]


def main() -> None:
    detector = EmbeddedPeopleDetector()
    pictures = [labelled for source in load(held_out=True).values() for labelled in source]
    results = [detector.detect(labelled.picture, 0.5).rows for labelled in pictures]
    print(f"{len(pictures)} pictures; recall / false finds in a picture, at", THRESHOLDS.round(2))
    for kind, number in KINDS.items():
        pairs = (scores_of(rows[kind], labelled, number) for rows, labelled in zip(results, pictures, strict=True))
        found, false = map(np.concatenate, zip(*pairs, strict=True))
        figures = (
            f"{(found >= least).mean():.2f}/{(false >= least).sum() / len(pictures):.2f}" for least in THRESHOLDS
        )
        print(f"{kind:7}{len(found):5}", *figures)


if __name__ == "__main__":
    main()
