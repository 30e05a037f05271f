"""Make the README's sample clip and picture from a public-domain photo that scikit-image ships, and a drawing."""

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image

from pipelines.examples.drawn_street import draw_street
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


def write_picture(portrait: np.ndarray, street: np.ndarray) -> None:
    """In each row, the original and then its results. The strangers are those of the first three seeds."""
    head = cv2.resize(portrait[10:250, 125:325], None, fx=1.2, fy=1.2, interpolation=cv2.INTER_CUBIC)
    strangers = [Anonymiser(Settings(detector="embedded", seed=seed)).process(head) for seed in range(3)]
    scale = 4 * head.shape[1] / 3 / street.shape[1]
    scene = cv2.resize(street, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    presets = [Settings.load(name, detector="embedded", seed=0) for name in ("surveillance", "evidence")]
    masked = [Anonymiser(settings).process(scene) for settings in presets]
    rows = [
        np.hstack([np.pad(first, ((0, 0), (0, 16), (0, 0)), constant_values=255), *results])
        for first, *results in ([head, *strangers], [scene, *masked])
    ]
    Image.fromarray(np.vstack(rows)).save(FOLDER / "before-after.jpg", quality=90, subsampling=0)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_clip(skimage.data.astronaut())
    write_picture(skimage.data.astronaut(), draw_street())
