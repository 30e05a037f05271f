"""Average the ears of CelebAMask-HQ into one that is nobody's, and write it into the package."""

from collections.abc import Iterator

import cv2
import numpy as np

from pipelines.training import data
from pipelines.training.head import sources
from streamdeid.replacers.packs.compact import raster

SIDE_PX, SPREADS = 64, 5.0  # the picture spans this many standard deviations of an ear's pixels each way
LEAST_AREA, HEIGHTS, LEAST_WIDTH = 0.01, (0.17, 0.32), 0.3  # in windows; the width is over the height


def ears() -> Iterator[np.ndarray]:
    """Whole ears of turned heads, upright and with the face on their left: RGB over the face's, and a matte."""
    for picture, classes, mesh in sources.parsed_portraits():
        skin, side_px = np.median(picture[::4, ::4][classes[::4, ::4] == sources.SKIN], axis=0), mesh.window.side_px
        for matte in (classes == ear for ear in sources.EARS):
            places = np.argwhere(matte)[:, ::-1]
            if len(places) < LEAST_AREA * side_px**2:
                continue
            variances, axes = np.linalg.eigh(np.cov(places.T))
            width, height = 4 * np.sqrt(variances) / side_px
            if HEIGHTS[0] < height < HEIGHTS[1] and width > LEAST_WIDTH * height:
                centre = places.mean(axis=0)
                signs = np.sign(axes.diagonal()) * (np.sign(centre[0] - mesh.window.centre_px[0]), 1)
                linear = axes * signs * np.sqrt(variances) * SPREADS / SIDE_PX
                layers = np.dstack([picture / skin, matte]).astype(np.float32)
                matrix = np.c_[linear, centre - linear.sum(axis=1) * SIDE_PX / 2]
                yield cv2.warpAffine(layers, matrix, (SIDE_PX, SIDE_PX), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _relief(ear: np.ndarray) -> np.ndarray:
    grey = ear[..., 1] / np.average(ear[..., 1], weights=ear[..., 3])
    return (ear[..., 3] * (40 + 100 * grey)).clip(0, 255).astype(np.uint8)


def aligned(ear: np.ndarray, mean: np.ndarray) -> np.ndarray:
    flow = cv2.calcOpticalFlowFarneback(_relief(mean), _relief(ear), None, 0.5, 2, 11, 3, 5, 1.1, 0)
    x, y = raster.pixel_centres(SIDE_PX) * SIDE_PX - 0.5 + cv2.GaussianBlur(flow, (0, 0), 2).transpose(2, 0, 1)
    return cv2.remap(ear, x, y, cv2.INTER_LINEAR)


def main() -> None:
    cv2.setNumThreads(1)
    found = list(ears())
    mean = np.mean(found, axis=0)
    for _ in range(4):  # folds survive an average only once they lie on each other
        moved = np.array([aligned(ear, mean) for ear in found])
        mean = moved.mean(axis=0)
    weights = moved[..., 3:] + 1e-3
    mean[..., :3] = (moved[..., :3] * weights).sum(axis=0) / weights.sum(axis=0)
    mean[mean[..., 3] < 0.2] = 1, 1, 1, 0  # too few ears reach there to make an average
    data.save(data.WEIGHTS / "head" / "ear.npy", mean.astype(np.float16))
    print(f"{len(found)} ears")


if __name__ == "__main__":
    main()
