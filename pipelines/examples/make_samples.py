"""Make the README's sample clip and picture from NASA's public-domain portrait, which scikit-image ships."""

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image

from pipelines.training.data import CHECKOUT
from streamdeid import Anonymiser, Settings

FOLDER = CHECKOUT / "docs" / "samples"
FACE_PX = (225, 125)
FRAMES, RATE = 75, 25


def write_clip(portrait: np.ndarray) -> None:
    """A camera that drifts, rolls and zooms."""
    with av.open(FOLDER / "astronaut.mp4", "w") as container:
        stream = container.add_stream("libx264", RATE, {"crf": "22"})
        stream.width, stream.height = 400, 300
        for phase in np.linspace(0, 2 * np.pi, FRAMES, endpoint=False):
            matrix = cv2.getRotationMatrix2D(FACE_PX, 9 * np.sin(phase), 1.3 - 0.15 * np.cos(phase))
            matrix[:, 2] += np.array([200 + 20 * np.sin(2 * phase), 130]) - FACE_PX
            rgb = cv2.warpAffine(portrait, matrix, (400, 300), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(rgb, np.uint8), "rgb24")))
        container.mux(stream.encode(None))


def write_picture(portrait: np.ndarray) -> None:
    """The original, then the strangers of the first three seeds."""
    head = cv2.resize(portrait[10:250, 125:325], None, fx=1.25, fy=1.25, interpolation=cv2.INTER_CUBIC)
    strangers = [Anonymiser(Settings(detector="embedded", seed=seed)).process(head) for seed in range(3)]
    gap = np.full((len(head), 16, 3), 255, np.uint8)
    Image.fromarray(np.hstack([head, gap, *strangers])).save(FOLDER / "before-after.jpg", quality=90)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_clip(skimage.data.astronaut())
    write_picture(skimage.data.astronaut())
