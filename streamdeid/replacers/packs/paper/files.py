"""Which checkpoints a run uses: the public ones, or those that a user's manifest names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from streamdeid.downloads.hub import HubFile, models_folder, sha256_of
from streamdeid.downloads.model_files import ModelFile
from streamdeid.errors import StreamdeidError
from streamdeid.settings import Settings
from streamdeid.settings.fields import Keyword, Number, Table

MANIFEST_VERSION = 1
IDENTITY_MARGIN = 0.3
TERMS = "non-commercial research use only; `streamdeid models list` gives each file's terms."
_CRITERIA = {"gender": "gender", "dan": "expression"}  # the files that a run can do without


def _check_tensors(name: str, path: Path) -> None:
    from streamdeid.replacers.packs.paper.checkpoints import load_checkpoint  # brings in torch

    load_checkpoint(name, path)


# Sizes and hashes are from upstream and from other users' records.
PAPER_FILES = (
    ModelFile.on_hub(
        "e4e",
        "--pack paper: encoder and generator",
        "non-commercial (NVIDIA's StyleGAN2 licence; FFHQ)",
        HubFile(
            "AIRI-Institute/HairFastGAN",
            "main",
            "pretrained_models/encoder4editing/e4e_ffhq_encode.pt",
            "2ace1d9a8c05c10a399bcd500b8dda118f759ff1aac89dbdab7435f2136a0999",
        ),
        1_201_649_680,
    ),
    ModelFile(
        "ir-se50",
        "--pack paper: identity (ArcFace)",
        "treat as research only, for its training data",
        "model_ir_se50.pth",
        "https://github.com/xinntao/facexlib/releases/download/v0.1.0/recognition_arcface_ir_se50.pth",
        175_367_323,
        "a035c768259b98ab1ce0e646312f48b9e1e218197a0f80ac6765e88f8b6ddf28",
        also_at="recognition_arcface_ir_se50.pth",
    ),
    ModelFile(
        "gender",
        "--pack paper: gender",
        "none stated",
        "face_gender_classification_transfer_learning_with_ResNet18.pth",
        "the link in the README of https://github.com/ndb796/Face-Gender-Classification-PyTorch",
        44_791_417,
        check_tensors=_check_tensors,
    ),
    ModelFile(
        "dan",
        "--pack paper: expression",
        "treat as research only (AffectNet)",
        "affecnet8_epoch5_acc0.6209.pth",
        "https://drive.google.com/file/d/1uHNADViICyJEjJljv747nfvrGu12kjtu",
        check_tensors=_check_tensors,
    ),
)


@dataclass(frozen=True)
class PaperFiles:
    name: str
    terms: str
    paths: dict[str, Path]  # by the network's name
    pinned: frozenset[str]  # those that are known by their hash to be the public files
    identity_margin: float = IDENTITY_MARGIN

    def check_contents(self) -> None:
        for name, path in self.paths.items():
            if name not in self.pinned:
                _check_tensors(name, path)


def public_files(settings: Settings) -> PaperFiles:
    folder, paths = models_folder(settings.models_dir), {}
    needed = [file for file in PAPER_FILES if _is_needed(file.name, settings)]
    if missing := [file for file in needed if not file.find(folder)]:
        names = ", ".join(file.file_name for file in missing)
        advice = "`streamdeid models download` fetches them or says where to" + _workaround([f.name for f in missing])
        raise StreamdeidError(f"the paper pack needs {names} in {folder}; {advice}")
    for file in needed:
        paths[file.name] = file.checked(folder)
    return PaperFiles("paper", TERMS, paths, frozenset(file.name for file in needed if file.sha256))


_Network = Literal["e4e", "ir-se50", "gender", "dan"]


class _Manifest(Table):
    version: int
    kind: str
    terms: str
    files: dict[_Network, str]
    sha256: dict[_Network, Annotated[str, Keyword]] = Field(default_factory=dict)
    identity_margin: Number = IDENTITY_MARGIN


def own_files(path: Path, content: dict[str, Any], settings: Settings) -> PaperFiles:
    """`content` is that of the manifest at `path`."""
    if (version := content.get("version")) not in (MANIFEST_VERSION, str(MANIFEST_VERSION)):
        raise StreamdeidError(f"{path}: pack version {version!r} is unknown; this release reads {MANIFEST_VERSION}")
    try:
        manifest = _Manifest(**content)
    except ValidationError as error:
        problem = error.errors()[0]
        raise StreamdeidError(f"{path}: {'.'.join(map(str, problem['loc'][:2]))}: {problem['msg']}") from None
    needed = [file.name for file in PAPER_FILES if _is_needed(file.name, settings)]
    if missing := [name for name in needed if name not in manifest.files]:
        raise StreamdeidError(f"{path}: its files have no {', '.join(missing)}{_workaround(missing)}")
    paths: dict[str, Path] = {}
    for name, file_name in manifest.files.items():
        if name not in needed:
            continue
        paths[name] = file = path.parent / Path(file_name).expanduser()
        if not file.is_file():
            raise StreamdeidError(f"{file}: no such file, though {path.name} names it{_workaround([name])}")
        if name in manifest.sha256 and sha256_of(file) != manifest.sha256[name]:
            raise StreamdeidError(f"{file}: damaged or replaced: its SHA-256 is not the one in {path.name}")
    return PaperFiles(path.parent.resolve().name, manifest.terms, paths, frozenset(), manifest.identity_margin)


def _is_needed(name: str, settings: Settings) -> bool:
    return name not in _CRITERIA or getattr(settings.weights, _CRITERIA[name]) != 0


def _workaround(missing: list[str]) -> str:
    zeros = " and ".join(f"{_CRITERIA[name]} = 0" for name in missing if name in _CRITERIA)
    return zeros and f"; to do without a criterion, set {zeros} under [weights] in a config file"
