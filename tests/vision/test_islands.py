import cv2
import numpy as np
import pytest

from streamdeid.vision.mattes import islands


@pytest.mark.parametrize("count", [0, 6, 60])
def test_islands_agree_with_opencvs_statistics(count):
    flags = np.zeros((90, 160), np.uint8)
    for left, top, side in np.random.default_rng(0).integers(1, (160, 90, 8), (count, 3)):
        flags[top : top + side, left : left + side] = 1
    (labels, boxes), (_, plain, stats, _) = islands(flags, 12), cv2.connectedComponentsWithStats(flags)
    assert np.array_equal(labels, plain)
    assert {n: list(box) for n, box in boxes.items()} == {
        n: row[:4] for n, row in enumerate(stats.tolist()) if n and row[4] >= 12
    }
    assert bool(boxes) == bool(count)
