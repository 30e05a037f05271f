import csv
import hashlib
import json
import os
import stat

import pytest

from streamdeid import Settings, StreamdeidError
from streamdeid.pipeline.models import Models
from streamdeid.replacers.packs.compact.pack import WEIGHTS
from tests import faces
from tests.release.material import manifest, quick, redone, save


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_it_records_counts_settings_and_models_and_no_secret(out, tmp_path):
    folder = save(tmp_path / "archive" / "a.png", faces.scene()[0]).parent
    quick(folder, out, mode="synthesise", seed=987654321, steps=9)
    (row,), (cells,) = manifest(out).values(), sheet(out / "manifest.csv")
    assert (row["version"], row["status"], row["faces_replaced"], row["faces_masked"]) == (1, "done", 1, 0)
    assert (row["settings"]["steps"], row["settings"]["seed"]) == (9, True)
    for path in WEIGHTS.glob("*.*"):
        assert row["models"][f"pack/{path.name}"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert row["models"]["detector/detector.onnx"] == row["models"]["pack/detector.onnx"]
    assert (list(cells), cells["sha256"], json.loads(cells["models"])) == (list(row), row["sha256"], row["models"])
    for text in (path.read_text() for path in out.glob("manifest.*")):
        assert "987654321" not in text and tmp_path.name not in text


@pytest.mark.parametrize(
    ("detector", "stems"),
    [
        ("embedded", {"detector", "detector-int8", "verifier", "gate"}),
        (WEIGHTS / "detector.onnx", {"detector", "verifier", "gate"}),
    ],
    ids=["embedded", "file"],
)
def test_without_a_pack_every_network_that_finds_faces_is_still_recorded(detector, stems):
    hashes = Models(Settings(mode="blur", detector=str(detector))).hashes()
    assert set(hashes) == {f"detector/{stem}.onnx" for stem in stems}


def test_names_stay_text_in_a_spreadsheet(out, tmp_path):
    names = ["=1+1.png", "-2.png", "@x.png", "\t+3.png", 'a,"b"\nc.png', "Zoë.png", os.fsdecode(b"caf\xe9.png")]
    for name in names:
        save(tmp_path / "in" / name, faces.backdrop(32, 32))
    tracks = {"save_tracks": tmp_path / "tracks"}
    quick(tmp_path / "in", out, **tracks)
    assert set(manifest(out)) == set(names)
    expected = {*(f"'{name}" for name in names[:4]), *names[4:6], r"caf\udce9.png"}
    assert {row["file"] for row in sheet(out / "manifest.csv")} == expected
    assert redone(quick(tmp_path / "in", out, **tracks)) == []


def test_neutral_names_leave_no_name_in_the_output_and_last(archive, out):
    (archive / "eve.mp4").write_text("broken")
    for number in range(12):
        save(archive / f"wall {number:02}.png", faces.backdrop(32 + 2 * number, 32))
    report = quick(archive, out, neutral_names=True)
    private = out.with_name("out.private")
    key = {row["original"]: row["file"] for row in sheet(private / "names.csv")}
    assert sorted(name[:6] for name in manifest(out)) == [f"{number:06}" for number in range(1, 17)]
    assert all(file["output"] in (None, str(out / key[file["input"]])) for file in report["files"])
    assert [key[name] for name in sorted(key)] != sorted(key.values())
    published = "".join(path.read_text() for path in out.glob("manifest.*"))
    assert [word for word in ("ann.", "bob", "cy.", "consent", "eve.", "day 1", "wall") if word in published] == []
    assert stat.S_IMODE(private.stat().st_mode) == 0o700

    save(archive / "aaron.png", faces.backdrop())
    assert redone(quick(archive, out, neutral_names=True)) == ["aaron.png", "eve.mp4"]
    later = {row["original"]: row["file"] for row in sheet(private / "names.csv")}
    assert later == key | {str(archive / "aaron.png"): "000017.png"}
    with pytest.raises(StreamdeidError, match="was made with --neutral-names"):
        quick(archive, out)
