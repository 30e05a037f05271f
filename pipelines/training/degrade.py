"""Make clean pictures look like real footage: dim, grey, soft, noisy, compressed or partly hidden."""

from functools import cache

import av
import cv2
import numpy as np

from pipelines.training import data


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)


def degrade(picture: np.ndarray, random: np.random.Generator, *, softest: float = 2.0) -> np.ndarray:
    """`softest` is the largest factor by which resolution may be lost."""
    height, width = picture.shape[:2]
    if random.random() < 0.3:
        factor = random.uniform(1.1, softest)
        small = cv2.resize(picture, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        picture = cv2.resize(small, (width, height))
    if random.random() < 0.1:
        streak = int(random.integers(3, 6))
        picture = cv2.blur(picture, (streak | 1, 1) if random.random() < 0.7 else (1, 3))
    if random.random() < 0.12:
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        tint = np.ones(3)
    else:
        tint = np.exp(random.normal(0, 0.06, 3))
    gain = random.uniform(0.2, 0.6) if random.random() < 0.2 else random.uniform(0.7, 1.25)
    haze = random.uniform(0, 0.3) * (1 - min(gain, 0.9)) * 2 if random.random() < 0.3 else 0.0
    curve = np.linspace(0, 1, 256)[:, None] ** np.exp(random.normal(0, 0.2)) * gain * tint + haze
    picture = cv2.LUT(picture, (curve * 255).clip(0, 255).astype(np.uint8)[:, None])
    if random.random() < 0.2:
        top, left = random.integers(0, 512 - max(height, width), 2)
        grain = _noise()[top : top + height, left : left + width] * np.float32(random.uniform(2, 10))
        picture = (picture + grain).clip(0, 255).astype(np.uint8)
    if random.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(20, 75))]
        picture = data.decode(cv2.imencode(".jpg", picture[..., ::-1], quality)[1].tobytes())
    return picture


def as_video(picture: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With a sensor's noise, through H.264. On smooth ground that leaves faint blotches, unlike a photo's."""
    height, width = picture.shape[:2]
    grain = random.standard_normal((height, width, 1), np.float32) * random.uniform(0, 4)
    noisy = cv2.copyMakeBorder(picture + grain, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    image = _converted(av.VideoFrame.from_ndarray(noisy.clip(0, 255).astype(np.uint8), "rgb24"), "yuv420p")
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.thread_count = image.width, image.height, "yuv420p", 1
    encoder.options = {"preset": "veryfast", "qp": str(random.integers(20, 35))}
    decoder.thread_count = 1
    (packet,) = encoder.encode(image) + encoder.encode(None)
    (decoded,) = decoder.decode(packet) + decoder.decode(None)
    return _converted(decoded, "rgb24").to_ndarray()[:height, :width]


def _converted(frame: av.VideoFrame, pixel_format: str) -> av.VideoFrame:
    """On one thread, since starting more takes longer than converting a small picture."""
    return frame.reformat(format=pixel_format, threads=1)


def occlude(picture: np.ndarray, centre: np.ndarray, size_px: float, random: np.random.Generator) -> None:
    """Draw something like a hand or a microphone over part of a face, in place."""
    height, width = picture.shape[:2]
    x, y = np.clip(centre, 0, (width - 1, height - 1)).astype(int)
    skin = picture[y, x] * random.uniform(0.75, 1.25)
    colour = skin if random.random() < 0.6 else random.uniform(0, 255, 3)
    tip = centre + size_px * np.array([random.uniform(-0.4, 0.4), random.uniform(-0.1, 0.45)])
    angle = random.normal(np.pi / 2, 0.7)
    along, across = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
    thickness = size_px * random.uniform(0.07, 0.13)
    for finger in range(int(random.integers(1, 5))):
        start = tip + across * finger * thickness + along * random.uniform(0, 0.15) * size_px
        ends = start.astype(int).tolist(), (start + along * size_px * 0.8).astype(int).tolist()
        for shade, share in ((0.7, 1.1), (random.uniform(0.9, 1.1), 0.7)):
            cv2.line(picture, *ends, (colour * shade).tolist(), max(1, round(thickness * share)), cv2.LINE_AA)


def similarity_matrix(centre: np.ndarray, angle: float, scale: float, target: np.ndarray, *, flip: bool) -> np.ndarray:
    """2 x 3: `centre` goes to `target`, mirrored first, then turned clockwise on screen by `angle` radians."""
    cos, sin = np.cos(angle) * scale, np.sin(angle) * scale
    linear = np.array([[cos, -sin], [sin, cos]]) * (-1 if flip else 1, 1)
    return np.c_[linear, target - linear @ centre]
