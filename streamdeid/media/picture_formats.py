"""Tell a picture's format from its first bytes and its name."""

from pathlib import Path

from streamdeid.errors import StreamdeidError

HEAD_BYTES = 64
FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".jpg", ".jpeg", ".jfif"), "jpeg"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".heic", ".heif", ".hif"), "heif"),
    ".avif": "avif",
    ".png": "png",
    ".webp": "webp",
    ".bmp": "bmp",
}
PICTURE_SUFFIXES = frozenset(FORMAT_BY_SUFFIX)
_FORMAT_BY_SIGNATURE = {
    b"\xff\xd8\xff": "JPEG",
    b"\x89PNG": "PNG",
    b"II*\0": "TIFF",
    b"MM\0*": "TIFF",
    b"II+\0": "TIFF",
    b"BM": "BMP",
}
# FFmpeg would open these as videos, and give one tile of the picture.
_AVIF_BRANDS = {b"avif", b"avis"}
_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_RAW_SIGNATURES = (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"\0MRM", b"FOVb")
_RAW_TIFF_SUFFIXES = {".dng", ".nef", ".nrw", ".arw", ".sr2", ".srf", ".srw", ".pef", ".3fr", ".iiq", ".erf", ".gpr"}


def picture_format(head: bytes) -> str | None:
    """Pillow's name for the format of a file that starts with these bytes, if it is a picture that is read."""
    if head[:4] == b"RIFF" and head[8:12] == b"WEBP":
        return "WEBP"
    if head[4:8] == b"ftyp" and head[8:12] in _AVIF_BRANDS | _HEIF_BRANDS:
        brands = {head[at : at + 4] for at in range(8, min(len(head), int.from_bytes(head[:4])), 4)}
        return "AVIF" if brands & _AVIF_BRANDS else "HEIF"
    return next((name for signature, name in _FORMAT_BY_SIGNATURE.items() if head.startswith(signature)), None)


def is_camera_raw(path: Path, head: bytes) -> bool:
    if picture_format(head) == "TIFF":
        return path.suffix.lower() in _RAW_TIFF_SUFFIXES or head[8:11] == b"CR\2"
    return head.startswith(_RAW_SIGNATURES) or head[4:12] == b"ftypcrx "


def raw_refusal(path: Path) -> StreamdeidError:
    what = "a camera's raw file (DNG or the like), of which only a preview can be read"
    return StreamdeidError(f"{path}: is {what}; export the full picture as JPEG or TIFF")


def enable_heif() -> None:
    import pillow_heif  # it loads two codecs that most runs do not need

    pillow_heif.register_heif_opener()
