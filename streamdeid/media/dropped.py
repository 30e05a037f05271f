"""Name, in plain words, what an input holds that the output will not. Nothing here decides what is kept."""

from collections.abc import Iterator, Mapping

import av
from av.container import InputContainer
from av.stream import Disposition
from PIL import ExifTags, Image

from streamdeid.media.tags import date_of_picture, holds_only_a_date, is_own_mark

# Written by every muxer, and about the file's structure rather than its subject.
_STRUCTURAL_TAGS = {
    "major_brand",
    "minor_version",
    "compatible_brands",
    "encoder",
    "software",
    "handler_name",
    "vendor_id",
    "duration",
    "language",
}
_TAG_KINDS = {
    "GPS location": ("location", "gps", "xyz"),
    "recording date": ("creation", "date", "timecode"),
    "camera details": ("make", "model"),
}
_STREAM_KINDS = {"video": "extra video stream", "subtitle": "subtitle stream", "attachment": "attached file"}
_VIDEO_BRANDS = (b"mp4", b"isom", b"qt  ")
_SIDE_DATA_KINDS = {
    "A53_CC": "closed captions",
    "MASTERING_DISPLAY_METADATA": "HDR mastering metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "DOVI_METADATA": "Dolby Vision metadata",
    "SPHERICAL": "360-degree projection",
    "ICC_PROFILE": "colour profile",
}


def is_cover_art(stream: av.stream.Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def dropped_from_container(container: InputContainer, kept_video: av.stream.Stream) -> Iterator[str]:
    yield from _tag_kinds(container.metadata)
    for stream in container.streams:
        if stream.index == kept_video.index or stream.type == "audio":
            yield from _tag_kinds(stream.metadata)
        else:
            yield "cover art" if is_cover_art(stream) else _STREAM_KINDS.get(stream.type, "data stream")
    if container.chapters():
        yield "chapters"


def _tag_kinds(tags: Mapping[str, str]) -> Iterator[str]:
    for name in (name.lower() for name, value in tags.items() if not is_own_mark(value)):
        if name not in _STRUCTURAL_TAGS:
            yield next((kind for kind, words in _TAG_KINDS.items() if any(w in name for w in words)), "other tags")


def dropped_from_frame(image: av.VideoFrame) -> Iterator[str]:
    yield from (_SIDE_DATA_KINDS[kind.name] for kind in image.side_data if kind.name in _SIDE_DATA_KINDS)
    if any(component.is_alpha for component in image.format.components) and _has_clear_pixels(image):
        yield "transparency"


def _has_clear_pixels(image: av.VideoFrame) -> bool:
    return bool(image.reformat(format="rgba", threads=1).to_ndarray()[..., 3].min() < 255)


def dropped_from_picture(picture: Image.Image, content: bytes) -> Iterator[str]:
    exif = picture.getexif()
    if ExifTags.IFD.GPSInfo in exif:
        yield "GPS location"
    if ExifTags.Base.Make in exif or ExifTags.Base.Model in exif:
        yield "camera details"
    if ExifTags.Base.DateTime in exif or date_of_picture(exif):
        yield "recording date"
    if b"\xff\xd8\xff" in (picture.info.get("exif") or b""):
        yield "EXIF thumbnail"
    if picture.info.get("exif") and not (date_of_picture(exif) and holds_only_a_date(exif)):
        yield "EXIF tags"
    texts = (*map(picture.info.get, ("xmp", "comment", "photoshop")), *getattr(picture, "text", {}).values())
    if any(text and not is_own_mark(text) for text in texts):
        yield "other tags"
    if picture.format in ("JPEG", "MPO") and b"\xff\xd9\xff\xd8\xff" in content:
        yield "extra pictures in the file"
    if picture.format == "HEIF":
        yield from _dropped_from_heif(picture)
    if picture.format in ("JPEG", "MPO", "HEIF", "AVIF") and any(b"ftyp" + brand in content for brand in _VIDEO_BRANDS):
        yield "motion photo video"


def _dropped_from_heif(picture: Image.Image) -> Iterator[str]:
    # A depth map, a portrait's matte and an HDR gain map each hold the real face.
    if any(map(picture.info.get, ("thumbnails", "depth_images", "aux"))):
        yield "extra pictures in the file"
    if picture.info["bit_depth"] > 8 and picture.mode != "I;16":
        yield "depth over 8 bits"
