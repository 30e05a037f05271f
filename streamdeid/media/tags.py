"""The only metadata that an output is given: that it is partly synthetic, and on request the recording's date."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from streamdeid.media.source import Source

# IPTC's term for a recording that a generative model has edited.
SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"
COMMENT = f"Partly synthetic. IPTC digital source type: {SOURCE_TYPE}"
XMP = (
    '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="" '
    f'xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" Iptc4xmpExt:DigitalSourceType="{SOURCE_TYPE}"/>'
    '</rdf:RDF></x:xmpmeta><?xpacket end="r"?>'
)
_XMP_BOX_ID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_ISO_MUXERS = ("mp4", "mov", "3gp")
_HOLD_A_DATE = (*_ISO_MUXERS, "matroska", "webm", "jpeg", "png", "webp", "tiff", "heif", "avif")
NO_DATE = "no date was kept"
_EXIF_DATE = "%Y:%m:%d %H:%M:%S"


@dataclass(frozen=True)
class Tags:
    is_synthetic: bool = False
    keeps_date: bool = False

    def for_video(self, source: Source, muxer: str) -> dict[str, str]:
        date = self.date_of(source, muxer)
        tags = {"comment": COMMENT} if self.is_synthetic else {}
        return tags | ({"creation_time": date.isoformat()} if date else {})

    def finish_video(self, path: Path, muxer: str) -> None:
        """FFmpeg writes no XMP, which is where IPTC's readers look. In an MP4 it is a box of its own."""
        if self.is_synthetic and muxer in _ISO_MUXERS:
            content = b"uuid" + _XMP_BOX_ID + XMP.encode()
            with path.open("ab") as file:
                file.write(struct.pack(">I", 4 + len(content)) + content)

    def for_picture(self, source: Source, codec: str) -> dict[str, Any]:
        """As options for Pillow's `save`."""
        exif, options = Image.Exif(), {}
        if date := self.date_of(source, codec):
            exif[ExifTags.Base.DateTime] = date.strftime(_EXIF_DATE)
            if codec != "tiff":  # libtiff, which compresses it, takes no nested directory
                exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = date.strftime(_EXIF_DATE)
        if codec == "tiff":
            return {"tiffinfo": dict(exif) | ({ExifTags.Base.XMLPacket: XMP.encode()} if self.is_synthetic else {})}
        if self.is_synthetic:
            (chunks := PngInfo()).add_itxt("XML:com.adobe.xmp", XMP)
            options = {"xmp": XMP.encode(), "pnginfo": chunks}
        return options | ({"exif": exif.tobytes()} if date else {})

    def date_of(self, source: Source, format_name: str) -> datetime | None:
        if not self.keeps_date:
            return None
        if source.recorded_at and format_name in _HOLD_A_DATE:
            return source.recorded_at
        cause = f"{format_name} has no place for one" if source.recorded_at else "the input states none"
        source.warn(f"{NO_DATE}, since {cause}")
        return None


NO_TAGS = Tags()


def date_of_video(*tag_sets: Mapping[str, str]) -> datetime | None:
    """Only what reads as a date is taken, so that no other text can come along."""
    for tags in tag_sets:
        with suppress(KeyError, ValueError):
            return datetime.fromisoformat({name.lower(): value for name, value in tags.items()}["creation_time"])
    return None


def date_of_picture(exif: Image.Exif) -> datetime | None:
    for text in (exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal), exif.get(ExifTags.Base.DateTime)):
        with suppress(ValueError):
            return datetime.strptime(str(text).strip("\0 "), _EXIF_DATE)
    return None


def holds_only_a_date(exif: Image.Exif) -> bool:
    nested = exif.get_ifd(ExifTags.IFD.Exif).keys()
    return set(exif) | nested <= {ExifTags.Base.DateTime, ExifTags.IFD.Exif, ExifTags.Base.DateTimeOriginal}


def is_own_mark(value: object) -> bool:
    return value in (COMMENT, XMP, XMP.encode())
