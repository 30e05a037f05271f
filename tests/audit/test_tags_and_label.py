"""What an output says about itself."""

from datetime import UTC, datetime
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from streamdeid import Anonymiser, Settings, StreamdeidError
from streamdeid.media import open_sink, open_source
from streamdeid.media.tags import SOURCE_TYPE, Tags
from tests import faces
from tests.audit.footage import original
from tests.media.awkward import write_video
from tests.release.material import pictures, quick, save

DATE = datetime(2024, 5, 6, 7, 8, 9)
AUDITED = {"audit": True, "coverage_only": True}
IPTC_PROPERTY = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}DigitalSourceType"


def source_type(xmp):
    return next(node.get(IPTC_PROPERTY) for node in ElementTree.fromstring(xmp).iter() if IPTC_PROPERTY in node.attrib)


@pytest.fixture
def tagged_video(tmp_path):
    def tag(container, _stream):
        container.metadata.update(creation_time=f"{DATE.isoformat()}Z", comment="Ward 3")

    return write_video(tmp_path / "in.mp4", [original(0)] * 2, prepare=tag)


@pytest.fixture
def tagged_picture(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Maker"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:05:06 07:08:09"
    Image.fromarray(original(0)).save(path := tmp_path / "in.jpg", exif=exif, comment="Ward 3")
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".jpg", ".png", ".webp", ".tif", ".heic", ".avif"])
def test_each_format_holds_the_mark_and_the_date_and_nothing_else(tmp_path, tagged_video, tagged_picture, suffix):
    is_video, output = suffix in (".mp4", ".mov", ".mkv"), tmp_path / f"out{suffix}"
    with (
        open_source(tagged_video if is_video else tagged_picture) as source,
        open_sink(output, source, tags=Tags(is_synthetic=True, keeps_date=True)) as sink,
    ):
        list(map(sink.write, source.frames()))
    with open_source(output) as written:
        list(written.frames())
    assert (written.dropped, written.damaged, source.warnings) == (["recording date"], False, [])
    assert written.recorded_at == (DATE.replace(tzinfo=UTC) if is_video else DATE)
    if not is_video:
        with Image.open(output) as picture:
            assert source_type(picture.info["xmp"]) == SOURCE_TYPE
        return
    with av.open(str(output), options={"export_xmp": "1"}) as container:
        tags = {name.lower(): value for name, value in container.metadata.items()}
    assert SOURCE_TYPE in tags["comment"] and (suffix == ".mkv" or source_type(tags["xmp"]) == SOURCE_TYPE)


def test_strangers_are_declared_and_pass_the_audit_and_masks_are_not_declared(tmp_path, tagged_video):
    quick(tagged_video, strangers := tmp_path / "strangers.mp4", mode="synthesise", seed=1, steps=2, **AUDITED)
    quick(tagged_video, masks := tmp_path / "masks.mp4")
    assert SOURCE_TYPE.encode() in strangers.read_bytes() and SOURCE_TYPE.encode() not in masks.read_bytes()
    with open_source(strangers) as written:
        assert written.recorded_at is None


def test_other_text_beside_the_mark_still_counts(audit, tmp_path, tagged_video):
    def tag(container, _stream):
        container.metadata["comment"] = f"Ward 3 {SOURCE_TYPE}"

    output = write_video(tmp_path / "out.mp4", [faces.backdrop()] * 2, prepare=tag)
    assert {"kind": "metadata", "what": "other tags"} in audit(tagged_video, output, "--coverage-only").findings


def test_a_kept_date_passes_only_an_audit_that_is_told_of_it(audit, tmp_path, tagged_picture):
    report = quick(tagged_picture, output := tmp_path / "out.jpg", keep_date=True, **AUDITED)
    assert "recording date" not in report["files"][0]["dropped"]
    assert audit(tagged_picture, output, "--coverage-only").findings == [{"kind": "metadata", "what": "recording date"}]
    assert audit(tagged_picture, output, "--coverage-only", "--keep-date").code == 0


def test_a_date_that_cannot_be_kept_is_warned_of(tmp_path, tagged_picture):
    undated = save(tmp_path / "undated.png", original(0))
    for source, name, cause in [(tagged_picture, "a.bmp", "bmp has no place"), (undated, "b.png", "states none")]:
        assert cause in quick(source, tmp_path / name, keep_date=True)["files"][0]["warnings"][0]


def test_a_label_is_on_every_frame_and_can_be_read(tmp_path):
    from rapidocr import RapidOCR

    source, text = write_video(tmp_path / "in.mp4", [faces.backdrop(480, 360)] * 3), "Case 12/26: 100% {faces} %s"
    quick(source, tmp_path / "out.mp4", label=text)
    first, *others = (rgb[-60:, :260].astype(int) for rgb in pictures(tmp_path / "out.mp4"))
    assert all(np.abs(first - other).mean() < 2 for other in others)
    read = RapidOCR(params={"Global.use_det": False, "Global.use_cls": False, "Global.log_level": "error"})
    assert "".join(read(first[-26:].astype(np.uint8)).txts).replace(" ", "") == text.replace(" ", "")


def test_a_long_label_wraps_and_one_that_cannot_be_drawn_is_refused():
    def covered_rows(label):
        result = Anonymiser(Settings(detector="embedded", mode="solid", label=label)).process(faces.backdrop())
        return (result != faces.backdrop()).any(axis=(1, 2)).sum()

    assert 0 < covered_rows("Case 12") < covered_rows("Case 12, " * 8) / 1.5
    for label, cause in [("W" * 200, "too long for a 192x144"), ("\U00020000", "font"), ("a\x1b[0m", "printable")]:
        with pytest.raises(StreamdeidError, match=cause):
            covered_rows(label)
