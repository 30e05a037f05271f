"""Finding, checking and using the checkpoints, as a user does it."""

import datetime
import json
import shutil
from dataclasses import replace

import pytest
import torch

from pipelines.rig.stand_in_pack import write_stand_in_pack
from streamdeid import Settings, StreamdeidError, anonymise
from streamdeid.cli import models
from streamdeid.cli.main import main
from streamdeid.downloads.hub import sha256_of
from streamdeid.replacers.packs.choose import check_files, open_pack
from streamdeid.replacers.packs.compact.pack import WEIGHTS
from streamdeid.replacers.packs.paper import files
from streamdeid.replacers.packs.paper.checkpoints import load_checkpoint
from streamdeid.replacers.packs.paper.files import PAPER_FILES
from tests import faces
from tests.media.awkward import write_video
from tests.media.viewing import watch

E4E, ARCFACE, GENDER, DAN = (file.file_name for file in PAPER_FILES)
CPU = torch.device("cpu")


@pytest.fixture
def folder(stand_in, tmp_path):
    return shutil.copytree(stand_in, tmp_path / "my models")


@pytest.fixture
def public(folder, monkeypatch):
    """The stand-ins, pinned as though they were the public files."""

    def pinned(file):
        path = folder / file.file_name
        return replace(file, size_bytes=file.size_bytes and path.stat().st_size, sha256=file.sha256 and sha256_of(path))

    monkeypatch.setattr(files, "PAPER_FILES", catalogue := tuple(map(pinned, PAPER_FILES)))
    monkeypatch.setattr(models, "FILES", catalogue + models.FILES[4:])
    return folder


def edit_manifest(folder, **changes):
    path = folder / "pack.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def flip_a_byte(path):
    """The lowest of a weight, so that the file still parses."""
    content, saved = bytearray(path.read_bytes()), torch.load(path)
    largest = max(saved.get("model_state_dict", saved).values(), key=torch.numel)
    content[content.index(largest.numpy().tobytes())] ^= 1
    path.write_bytes(content)


def run_job(tmp_path, frames, **settings):
    source = write_video(tmp_path / "in.mp4", faces.talking_head(frames))
    report = anonymise(source, tmp_path / "out.mp4", Settings(detector="embedded", seed=0, **settings))
    pairs = zip(watch(source).pictures, watch(tmp_path / "out.mp4").pictures, strict=True)
    assert not any(faces.is_untouched(*pair, [65, 45, 110, 95]) for pair in pairs)
    return report


def test_the_whole_job_runs_with_the_warm_start(stand_in, tmp_path):
    report = run_job(tmp_path, 3, pack=stand_in, steps=2, optimise_px=256)
    assert (report["faces_replaced"], report["tracks"], report["optimiser_steps"]) == (3, 1, 2)
    assert report["pack"] == {"name": "narrow", "terms": "random weights, for tests and timing only."}


def test_the_preset_runs_on_the_public_files_and_masks_a_face_that_is_still_alike(public, tmp_path):
    """A random recogniser finds every face alike."""
    preset = Settings.load("paper", models_dir=public, steps=1).model_dump(exclude_unset=True)
    report = run_job(tmp_path, 1, **preset)
    assert (report["pack"]["name"], report["mask_reasons"]) == ("paper", {"too_similar": 1})


@pytest.mark.cuda
def test_the_whole_job_runs_at_full_size_on_a_gpu(tmp_path):
    report = run_job(tmp_path, 8, pack=write_stand_in_pack(tmp_path / "full"), device="cuda")
    assert (report["device"], report["faces_replaced"]) == ("cuda:0", 8)


def test_missing_files_are_all_named_with_their_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMDEID_MODELS_DIR", str(tmp_path))
    with pytest.raises(StreamdeidError, match=f"{E4E}, {ARCFACE}, {GENDER}, {DAN} in {tmp_path};.*models download"):
        check_files(Settings(pack=" Paper"))
    check_files(Settings(pack="paper", mode="blur"))


def test_the_command_names_a_missing_file_before_it_opens_the_video(tmp_path, capsys):
    (video := tmp_path / "unreadable.mp4").write_text("no video")
    assert main(["run", str(video), "--pack", "paper", "--models-dir", str(tmp_path / "empty")]) == 1
    assert E4E in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [video]


def test_a_run_without_a_classifier_needs_its_weight_at_zero(public):
    (public / GENDER).unlink()
    with pytest.raises(StreamdeidError, match=rf"needs {GENDER} in .* set gender = 0 under \[weights\]"):
        check_files(Settings(pack="paper", models_dir=public))
    pack = open_pack(Settings(pack="paper", models_dir=public, weights={"gender": 0}), CPU)
    assert [criterion.name for criterion in pack.criteria] == ["pixel", "latent", "identity", "expression"]


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        (ARCFACE, flip_a_byte, "wrong SHA-256"),
        (E4E, lambda path: path.write_text("<html>Quota exceeded"), "20 bytes, not"),
        (DAN, flip_a_byte, "damaged"),
        (DAN, lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (DAN, lambda path: shutil.copy(path.with_name(GENDER), path), "not the dan checkpoint"),
    ],
)
def test_a_damaged_or_wrong_file_is_named(public, name, spoil, cause):
    spoil(public / name)
    with pytest.raises(StreamdeidError, match=f"{name}: .*{cause}"):
        check_files(Settings(pack="paper", models_dir=public))


def test_verify_passes_good_files_and_names_a_bad_one(public, capsys):
    (public / ARCFACE).rename(public / "recognition_arcface_ir_se50.pth")  # as its address gives it
    assert main(["models", "verify", "--models-dir", str(public)]) == 0
    assert capsys.readouterr().out.count("has the right") == 4
    flip_a_byte(public / DAN)
    assert main(["models", "verify", "dan", "--models-dir", str(public)]) == 1
    assert f"{DAN}: damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda state: state.pop("fc.bias"), "has no fc.bias"),
        (lambda state: state.update(extra=torch.ones(1)), "also holds extra"),
        (lambda state: state.update({"fc.bias": torch.ones(18)}), r"shape \[18\], not \[2\]"),
        (lambda state: state["fc.bias"].fill_(torch.nan), "not numbers"),
        (lambda state: state.update(saved=datetime.date.min), "plain tensors"),
    ],
)
def test_loading_is_strict_and_takes_tensors_only(stand_in, tmp_path, change, cause):
    change(state := torch.load(stand_in / GENDER))
    torch.save(state, tmp_path / "changed.pth")
    with pytest.raises(StreamdeidError, match=cause):
        load_checkpoint("gender", tmp_path / "changed.pth")


def test_a_file_from_before_batch_norm_had_counters_loads(stand_in, tmp_path):
    state = {key: tensor for key, tensor in torch.load(stand_in / GENDER).items() if "num_batches" not in key}
    torch.save(state, tmp_path / "old.pth")
    assert torch.equal(load_checkpoint("gender", tmp_path / "old.pth")["fc"].weight, state["fc.weight"])


def test_a_psp_file_is_not_taken_for_e4e(folder):
    content = torch.load(folder / E4E)
    content["opts"]["encoder_type"] = "GradualStyleEncoder"
    torch.save(content, folder / E4E)
    with pytest.raises(StreamdeidError, match="encoder_type is 'GradualStyleEncoder'"):
        check_files(Settings(pack=folder))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2}, "version 2 is unknown"),
        ({"kind": "gan"}, "kind should be compact or paper"),
        ({"kind": "compact"}, 'needs "kind": "paper"'),
        ({"files": {"e4e": E4E}}, "no ir-se50, gender, dan; .* gender = 0 and expression = 0"),
        ({"files": {"arcface": ARCFACE}}, "files.arcface: .*'ir-se50'"),
        ({"files": dict.fromkeys(["e4e", "ir-se50", "gender", "dan"], "gone.pt")}, "gone.pt: no such file"),
        ({"sha256": {"dan": "00"}}, "SHA-256 is not the one in pack.json"),
        ({"identity_margin": float("nan")}, "identity_margin"),
        ({"term": "MIT"}, "term: Extra"),
    ],
)
def test_a_bad_manifest_is_named_with_its_cause(folder, changes, cause):
    edit_manifest(folder, **changes)
    with pytest.raises(StreamdeidError, match=cause):
        check_files(Settings(pack=folder))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_people_save_it_means_the_same(folder, encoding):
    edit_manifest(folder, kind="Paper ", version="1", sha256={"dan": sha256_of(folder / DAN).upper()})
    path = folder / "pack.json"
    path.write_bytes((path.read_text() + "\r\n").encode(encoding))
    assert open_pack(Settings(pack=path), CPU).name == "my models"


@pytest.mark.parametrize(("content", "cause"), [(None, "not a pack"), ("", "not valid JSON"), ("[]", "no version")])
def test_a_folder_that_is_no_pack(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "pack.json").write_text(content)
    with pytest.raises(StreamdeidError, match=cause):
        check_files(Settings(pack=tmp_path))
    with pytest.raises(StreamdeidError, match="should be compact, paper or a folder, not 'papre'"):
        check_files(Settings(pack="papre"))


def test_a_copy_of_the_packaged_weights_is_a_compact_pack_that_names_what_it_lacks(tmp_path, pack):
    folder = shutil.copytree(WEIGHTS, tmp_path / "mine")
    own = open_pack(Settings(pack=folder), CPU)
    assert (type(own), own.name, own.identity_target) == (type(pack), "mine", pack.identity_target)
    (folder / "generator.npz").write_text("damaged")
    with pytest.raises(StreamdeidError, match="mine"):
        check_files(Settings(pack=folder))
    (folder / "generator.npz").unlink()
    with pytest.raises(StreamdeidError, match=r"generator\.npz"):
        check_files(Settings(pack=folder))
