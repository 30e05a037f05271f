"""Choose a video encoder, its settings and its pixel format."""

import os
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
from av.codec import find_best_pix_fmt_of_list
from av.codec.codec import UnknownCodecError

from streamdeid.errors import StreamdeidError
from streamdeid.media.layout import Layout, planar_format

DEFAULT_QUALITY = 18
WORST_QUALITY = 51
_ENCODER_BY_NAME = {
    "h264": "libx264",
    "avc": "libx264",
    "hevc": "libx265",
    "h265": "libx265",
    "vp8": "libvpx",
    "vp9": "libvpx-vp9",
    "av1": "libsvtav1",
    "prores": "prores_ks",
}
_NVENC_BY_NAME = {"h264": "h264_nvenc", "avc": "h264_nvenc", "hevc": "hevc_nvenc", "h265": "hevc_nvenc"}
# Browsers and phones play these only in 4:2:0.
_DELIVERY_CODECS = ("h264", "hevc", "vp9", "av1")
_NEEDS_WHOLE_CHROMA_SAMPLES = ("h264", "hevc")

# SVT-AV1 prints its settings on stderr, past FFmpeg's log. This is its only switch: 1 leaves the errors.
os.environ.setdefault("SVT_LOG", "1")


def find_encoder(path: Path, name: str) -> av.Codec:
    """The video encoder for a friendly name or one of FFmpeg's."""
    try:
        encoder = av.Codec(_ENCODER_BY_NAME.get(name.lower(), name.lower()), "w")
        if encoder.type == "video":
            return encoder
    except UnknownCodecError:
        pass
    raise StreamdeidError(f"{path}: unknown video codec {name!r}; try h264, hevc, vp9, av1 or mjpeg")


def on_gpu(name: str, layout: Layout, frame_rate: Fraction, quality: int, cuda_index: int) -> av.Codec | None:
    """NVENC's encoder for a codec, if it would keep all that the software one does, and if it opens.

    FFmpeg lists NVENC on every machine. Only opening it tells of the card, its free sessions and its size limits.
    """
    encoder_name = _NVENC_BY_NAME.get(name.lower())
    if not (encoder_name and quality and layout.is_usual) or layout.stored_width % 2 or layout.stored_height % 2:
        return None
    try:
        encoder = av.Codec(encoder_name, "w")
        trial = cast(av.VideoCodecContext, av.CodecContext.create(encoder, "w"))
        trial.width, trial.height, trial.pix_fmt = layout.stored_width, layout.stored_height, layout.pixel_format
        trial.time_base, trial.framerate = 1 / frame_rate, frame_rate
        trial.options = encoder_options(encoder, quality, cuda_index)
        trial.open()
    except (av.FFmpegError, UnknownCodecError):
        return None
    return encoder


def encoder_options(encoder: av.Codec, quality: int, cuda_index: int | None = None) -> dict[str, str]:
    """A fast preset, and `quality` carried from x264's CRF scale to the encoder's own."""
    out_of_63 = str(min(63, max(1, round(quality * 1.3))))
    quantiser = str(min(31, max(1, round(2 ** (quality / 6 - 2)))))  # Doubles every 6 steps, as x264's does.
    match encoder.name:
        case "libx264" | "libx264rgb":
            # Nearly halves the time, and needs no look-ahead thread. The next preset would double the size.
            simplest = "me=dia:subme=1:partitions=none:weightp=0:sync-lookahead=0"
            return {"preset": "veryfast", "crf": str(quality), "x264-params": simplest}
        case "libx265":
            return {"preset": "veryfast", "crf": str(quality), "x265-params": "log-level=none"}
        case "libvpx-vp9":
            return {"deadline": "realtime", "cpu-used": "7", "row-mt": "1", "crf": out_of_63}
        case "libvpx":
            # VP8 has no pure quality mode, only quality under a bit rate. A positive speed would vary with the load.
            return {"deadline": "realtime", "cpu-used": "-7", "crf": out_of_63, "qmin": "0", "b": "100M"}
        case "libsvtav1":
            return {"preset": "10", "crf": out_of_63}
        case name if name.endswith("_nvenc"):
            card = {} if cuda_index is None else {"gpu": str(cuda_index)}
            return {"rc": "vbr", "cq": str(max(1, quality)), "b": "0", **card}  # a bit rate would cap the quality
        case name if name.endswith("_qsv"):
            return {"global_quality": str(max(1, quality))}
        case "mjpeg" | "mpeg4" | "wmv2":
            return {"qmin": quantiser, "qmax": quantiser}
    return {}


def choose_pixel_format(encoder: av.Codec, layout: Layout, size: tuple[int, int], source_codec: str) -> str:
    """The encoder's pixel format that loses least of the layout, and that players will take."""
    codec = encoder.canonical_name
    if codec == "gif":
        return "pal8"
    subsampling = layout.subsampling
    if codec in _DELIVERY_CODECS and codec != source_codec:
        subsampling = "420"
    if codec in _NEEDS_WHOLE_CHROMA_SAMPLES and (size[0] % 2 or size[1] % 2):
        subsampling = "444"
    wanted = planar_format(subsampling, layout.colour.bits)
    # The range is set apart from the format, so the full-range twins are not needed.
    offered = [offer.name for offer in encoder.video_formats or () if not offer.name.startswith("yuvj")]
    best, _ = find_best_pix_fmt_of_list(offered, wanted)
    return best.name if best else wanted
