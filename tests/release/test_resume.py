import os
import shutil

import pytest

from streamdeid import Settings, StreamdeidError
from streamdeid.release import archive as archive_module
from streamdeid.release.archive import open_archive
from streamdeid.release.journal import Journal
from tests import faces
from tests.release.material import manifest, quick, redone, save

EVERY_FILE = ["ann.png", "bob.JPG", "cy.mp4"]


def test_only_what_has_changed_is_redone(archive, out, tmp_path):
    report = tmp_path / "report.json"
    first = quick(archive, out, report)
    again = quick(archive, out, report, offline=True, device="cpu")
    assert (redone(first), redone(again)) == (EVERY_FILE, [])
    assert again["faces_masked"] == first["faces_masked"] == 6

    os.utime(archive / "day 1" / "cy.mp4")
    save(archive / "ann.png", faces.scene((70, 70))[0])
    save(archive / "new.png", faces.backdrop())
    assert redone(quick(archive, out)) == ["ann.png", "new.png"]

    (out / "ann.png").unlink()
    (out / "day 1" / "cy.mp4").write_bytes(b"cut")
    assert redone(quick(archive, out)) == ["ann.png", "cy.mp4"]
    assert len(redone(quick(archive, out, mode="blur"))) == len(manifest(out)) == 4
    assert len(redone(quick(archive, out, mode="blur", overwrite=True))) == 4


def test_a_forgotten_setting_is_named_when_it_redoes_files(archive, out, caplog):
    quick(archive, out, audio=False)
    quick(archive, out, audio=False)
    assert "redoing" not in caplog.text
    quick(archive, out)
    assert "redoing 3 files, since this changed: audio\n" in caplog.text


def test_only_its_owner_can_read_a_track_file(archive, out, tmp_path):
    quick(archive, out, save_tracks=str(tmp_path / "tracks"))
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "tracks").rglob("*.json")} == {0o600}


def test_a_change_that_keeps_size_and_date_is_noticed(out, tmp_path):
    before = (picture := save(tmp_path / "in" / "a.bmp", faces.backdrop())).stat()
    quick(picture.parent, out)
    os.utime(save(picture, faces.scene()[0]), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert quick(picture.parent, out)["faces_masked"] == 1


def test_an_archive_that_has_moved_is_not_redone(archive, out):
    quick(archive, out)
    assert redone(quick(shutil.copytree(archive, archive.with_name("moved")), out)) == []


@pytest.mark.parametrize(("owner", "step"), [(Journal, "add"), (archive_module, "move")])
def test_a_stop_between_any_two_steps_loses_one_file_at_most(archive, out, monkeypatch, owner, step):
    real, calls = getattr(owner, step), iter([True, False])

    def stop_the_second_time(*arguments):
        if not next(calls):
            raise KeyboardInterrupt
        real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(owner, step, stop_the_second_time)
        quick(archive, out)
    assert [path.name for path in out.iterdir()] == ["ann.png"]
    with (out.with_name("out.private") / "streamdeid-journal.jsonl").open("a") as journal:
        journal.write('{"name": "day 1/cy')
    (out / ".streamdeid-0123.partial").touch()
    assert redone(quick(archive, out)) == EVERY_FILE[1:]
    assert len(manifest(out)) == 3


def test_bad_files_are_listed_and_tried_again(archive, out):
    (archive / "empty.mp4").touch()
    (archive / "gone.png").symlink_to("nowhere")
    os.mkfifo(archive / "pipe.mp4")
    errors = [file["error"] for file in quick(archive, out)["files"] if file["error"]]
    assert [error.split(": ")[0] for error in errors] == [
        str(archive / n) for n in ("empty.mp4", "gone.png", "pipe.mp4")
    ]
    assert sorted(row["status"] for row in manifest(out).values()) == ["done"] * 3 + ["failed"] * 3
    shutil.copy(archive / "day 1" / "cy.mp4", archive / "empty.mp4")
    (archive / "gone.png").unlink()
    assert redone(quick(archive, out)) == ["empty.mp4", "pipe.mp4"]
    assert [name for name, row in manifest(out).items() if row["status"] != "done"] == ["pipe.mp4"]


def test_a_mistyped_setting_loses_no_finished_file(archive, out):
    quick(archive, out)
    error = quick(archive, out, codec="h265x")["files"][-1]["error"]
    assert error.startswith(str(out / "day 1" / "cy.mp4")) and "outdated" in error
    assert {row["status"] for row in manifest(out).values()} == {"outdated"}
    assert redone(quick(archive, out)) == []
    assert {row["status"] for row in manifest(out).values()} == {"done"}


@pytest.mark.parametrize("name", ["ann.png", "manifest.csv"])
def test_a_file_that_no_run_made_is_not_replaced(archive, out, name):
    out.mkdir()
    (out / name).write_text("mine")
    with pytest.raises(StreamdeidError, match=f"{name}: already exists"):
        quick(archive, out)
    assert (out / name).read_text() == "mine"


def test_another_archive_adds_to_a_release_and_replaces_nothing(archive, out, tmp_path, caplog):
    quick(archive, out)
    quick(save(tmp_path / "more" / "eve.png", faces.backdrop()).parent, out)
    assert len(manifest(out)) == 4
    assert "2 more files are in the output folder, but not from these inputs" in caplog.text
    with pytest.raises(StreamdeidError, match=r"ann\.png: was made from .*archive"):
        quick(save(tmp_path / "more" / "ann.png", faces.backdrop()).parent, out)


def test_a_second_run_on_one_output_is_refused(archive, out, tmp_path):
    (tmp_path / "link").symlink_to(out)
    with open_archive(out, Settings(), {}), pytest.raises(StreamdeidError, match="another run"):
        quick(archive, tmp_path / "link")
    assert redone(quick(archive, out)) == EVERY_FILE


def test_an_output_and_its_private_folder_inside_the_input_are_not_read(archive):
    quick(archive, archive / "safe")
    save(archive / "safe.private" / "held" / "x.png", faces.backdrop())
    report = quick(archive, archive / "safe")
    assert (len(report["files"]), len(report["skipped"]), redone(report)) == (3, 1, [])


def test_a_damaged_journal_is_named(archive, out):
    quick(archive, out)
    with (out.with_name("out.private") / "streamdeid-journal.jsonl").open("a") as journal:
        journal.write('{"name": 3}\n')
    with pytest.raises(StreamdeidError, match=r"journal\.jsonl: is damaged"):
        quick(archive, out)
