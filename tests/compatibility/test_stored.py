"""What release 0.1.0 wrote opens whole."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from pipelines.rig.stand_in_pack import write_stand_in_pack
from streamdeid import Anonymiser, Settings
from streamdeid.corrections.track_file import TrackFile, edits_in
from streamdeid.experiments import evaluate, judges, plots
from streamdeid.identities.pseudonyms import Pseudonyms
from streamdeid.live.plan import plan_cameras
from streamdeid.vision.recogniser import MATCH_COSINE, open_recogniser
from tests import faces
from tests.compatibility import scenarios
from tests.compatibility.pinned import COMMIT, INTERFACE, STORED, lost, with_todays_defaults
from tests.compatibility.scenarios import keys_of, read
from tests.release.material import is_painted, pictures, redone

pytestmark = pytest.mark.usefixtures("study")


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(folder).rglob("*") if path.is_file()}


def test_no_stored_file_names_the_folder_that_it_was_made_in():
    texts = [text for path, (text, _) in contents(".").items() if path.suffix in (".json", ".jsonl", ".csv", ".toml")]
    assert {folder for text in texts for folder in re.findall(rb'"(/\w+/\w+)', text)} == {b"/data/study"}


def test_every_config_gives_the_settings_that_it_gave():
    loaded = {path.stem: Settings.load(path) for path in Path("configs").iterdir()}
    loaded |= {"defaults": Settings(), "camera": plan_cameras(["cameras.toml"], None, Settings())[1][0].settings}
    expected = INTERFACE["settings"] | {"defaults": with_todays_defaults(INTERFACE["settings"]["defaults"])}
    assert lost(expected, {name: one.model_dump(mode="json") for name, one in loaded.items()}) == []


@pytest.mark.parametrize("name", ["run", "masked", "replaced", "relay"])
def test_a_reports_settings_can_be_used_again(name):
    stored = read(f"reports/{name}.json")["settings"]
    assert lost(stored, Settings(**stored).model_dump(mode="json")) == []


@pytest.mark.parametrize("name", ["saved.json", "edited.json", "masked/clip.mp4.json", "masked/day 1/photo.jpg.json"])
def test_a_track_file_loses_nothing_when_it_is_saved_again(name):
    path = Path("tracks", name)
    assert bool(edits_in(path)) == (name == "edited.json")
    TrackFile.read(path).write(Path("again.json"), edited=True)
    assert lost(read(path) | {"checksum": None}, read("again.json")) == []


def test_corrections_are_obeyed():
    assert scenarios.run("corrected") == 0
    before, after = pictures(Path("archive/clip.mp4")), pictures(Path("corrected.mp4"))
    assert [is_painted(picture, (0, 2, 16, 16)) for picture in after] == [False, True, True]
    assert all(faces.is_untouched(*pair, (31, 31, 65, 65)) for pair in zip(before, after, strict=True))


def resume(name):
    """Having checked that only the file that had failed was tried, and that the records lost nothing."""
    old = read(f"reports/{name}.json")
    published = {path: content for path, content in contents(name).items() if path.stem != "manifest"}
    assert scenarios.run(name) == INTERFACE["statuses"][name]
    new = read(f"reports/{name}.json")
    assert redone(new) == ["empty.mp4"]
    assert published.items() <= contents(name).items()
    assert keys_of(old) - keys_of(new) == set()
    assert lost([file | {"resumed": file["status"] == "done"} for file in old["files"]], new["files"]) == []
    for manifest in (f"{name}/manifest.jsonl", f"{name}/manifest.csv"):
        stored = rows(STORED / manifest)
        for row in stored:
            if row["status"] == "failed":  # it was tried again, with today's weights
                del row["models"]
        assert lost(stored, rows(Path(manifest))) == []


def test_a_masked_release_resumes_and_keeps_its_neutral_names():
    key = Path("masked.private/names.csv")
    old = [row | {"original": row["original"].replace("/data/study", str(Path.cwd()))} for row in rows(key)]
    resume("masked")
    assert lost(old, rows(key)) == []


def test_a_release_with_strangers_resumes():
    resume("replaced")


def test_a_pseudonym_is_still_that_persons():
    stored = Path("pseudonyms.jsonl").read_bytes()
    (person,) = rows(Path("pseudonyms.jsonl"))[1:]
    known = Pseudonyms(Path("pseudonyms.jsonl"), open_recogniser("recogniser.onnx", offline=True), MATCH_COSINE)
    assert known.seed_for(np.array(person["embedding"])) == person["seed"]
    assert scenarios.run("replaced", "--overwrite") == INTERFACE["statuses"]["replaced"]
    assert read("reports/replaced.json")["faces_replaced"] == 4
    assert Path("pseudonyms.jsonl").read_bytes() == stored  # she was not taken for a newcomer


def test_a_compact_packs_folder_draws_a_stranger():
    """Its networks are too large to keep twice, so they come from the project's history."""
    used = [name[5:] for name in read("reports/replaced.json")["models"] if "pack/" in name]
    for name in set(used) - {"pack.json"}:
        command = ["git", "show", f"{COMMIT}:streamdeid/weights/{name}"]
        if not shutil.which("git") or (shown := subprocess.run(command, cwd=STORED, capture_output=True)).returncode:
            pytest.skip(f"this copy has no history back to {COMMIT}")
        Path("packs/compact", name).write_bytes(shown.stdout)
    assert scenarios.run("run", "--pack", "packs/compact", "--overwrite") == 0
    report = read("reports/run.json")
    assert (report["faces_replaced"], report["pack"]["terms"]) == (3, read("packs/compact/pack.json")["terms"])
    assert not faces.is_untouched(
        pictures(Path("archive/clip.mp4"))[1], pictures(Path("clip.mp4"))[1], (31, 31, 65, 65)
    )


def test_a_paper_packs_folder_loads():
    folder = write_stand_in_pack(Path("checkpoints"), width=4)
    shutil.copy("packs/paper/pack.json", folder)
    described = Anonymiser(Settings(pack=folder, detector="embedded"))._models.describe()
    assert described["pack"]["terms"] == read("packs/paper/pack.json")["terms"]


def test_an_evaluation_is_not_mixed_with_other_codes_pictures_and_its_results_come_out_again(monkeypatch, capsys):
    monkeypatch.setattr(evaluate, "open_gender_judge", judges.OwnGenderJudge)
    monkeypatch.setattr(evaluate, "weights_digest", lambda _: read(STORED / "evaluation/setup.json")["weights"])
    config = Path("configs/quick.toml")
    config.write_text(f"smallest_face_px = 32\n{config.read_text()}")  # the default when it was made
    before = contents("evaluation")
    assert scenarios.run("evaluate") == 1
    assert "since these have changed: code;" in capsys.readouterr().err
    assert contents("evaluation") == before

    monkeypatch.setattr(evaluate, "code_digest", lambda: read(STORED / "evaluation/setup.json")["code"])
    monkeypatch.setattr(plots, "_save", lambda *_: None)
    monkeypatch.setattr("streamdeid.experiments.verification.RESAMPLES", 20)  # so the intervals are not compared
    assert scenarios.run("evaluate") == 0
    made = {path: content for path, content in before.items() if len(path.parts) > 2}
    assert made.items() <= contents("evaluation").items()
    old, new = (read(folder / "evaluation/results.json") for folder in (STORED, Path()))
    assert keys_of(old) - keys_of(new) == set()
    figures = [{key: row[key] for key in row if not key.endswith(("_low", "_high"))} for row in old["results"]]
    assert lost(figures, new["results"]) == []
    for table in ("evaluation/results.csv", "evaluation/roc.csv"):
        assert rows(STORED / table)[0].keys() <= rows(Path(table))[0].keys()
