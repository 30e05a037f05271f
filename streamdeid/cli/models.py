"""`streamdeid models`."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from streamdeid.cli.terminal import printable
from streamdeid.core.choices import PACKS
from streamdeid.downloads.hub import models_folder, sha256_of
from streamdeid.downloads.model_files import ARCFACE_FILE, SCRFD_FILE, YOLOX_FILE, ModelFile
from streamdeid.errors import StreamdeidError
from streamdeid.vision.faces.detectors.yunet import YUNET_FILE
from streamdeid.vision.recogniser import SFACE_FILE

_FILES_OF_NO_PACK = (
    SCRFD_FILE,
    ARCFACE_FILE,
    YOLOX_FILE,
    ModelFile.on_hub("yunet", "--detector auto or yunet", "MIT", YUNET_FILE, 232_589),
    ModelFile.on_hub("sface", "--recogniser sface", "Apache-2.0", SFACE_FILE, 38_696_353),
)
_FILES_BY_PACK = {name: files for name in PACKS.names if (files := PACKS[name].downloads)}
FILES = (*(file for files in _FILES_BY_PACK.values() for file in files), *_FILES_OF_NO_PACK)
_GROUPS = {"all": FILES, **_FILES_BY_PACK, "insightface": (SCRFD_FILE, ARCFACE_FILE)}

log = logging.getLogger(__name__)


def command(options: argparse.Namespace) -> int:
    folder, names = models_folder(vars(options).get("models_dir")), vars(options).get("names")
    if options.action == "list":
        _print_line(f"Models folder: {folder}")
        for file in _chosen(names or ["all"]):
            _describe(file, folder)
        return 0
    files = _chosen(names or list(_FILES_BY_PACK))
    if options.action == "verify" and not names:
        files += [file for file in FILES if file not in files and file.find(folder)]
    failed = []
    for file in files:
        try:
            if not file.find(folder):
                _download(file, folder, download=options.action == "download")
            _print_line(f"{file.name}: {_verify(file, folder)}")
        except StreamdeidError as error:
            log.error("%s: %s", file.name, error)
            failed.append(file.name)
    if failed:
        raise StreamdeidError(f"not ready: {', '.join(failed)}")
    return 0


def _chosen(names: Sequence[str]) -> list[ModelFile]:
    by_name = {file.name: file for file in FILES}
    groups = {name: [by_name[file.name] for file in group] for name, group in _GROUPS.items()}
    groups |= {name: [file] for name, file in by_name.items()}
    words = [word for name in names for word in name.lower().replace(",", " ").split()]
    if unknown := [word for word in words or names if word not in groups]:
        raise StreamdeidError(f"there is no model {unknown[0]!r}; choose from {', '.join(groups)}")
    return list(dict.fromkeys(file for word in words for file in groups[word]))


def _describe(file: ModelFile, folder: Path) -> None:
    _print_line("")
    _print_line(f"{file.name} ({file.used_by})")
    facts = {
        "file": file.file_name,
        "source": file.address,
        "size": f"{file.size_bytes:,} bytes" if file.size_bytes else "not known",
        "terms": file.terms,
        "SHA-256": file.sha256 or "not known; its tensors are checked",
        "here": file.find(folder) or "no",
    }
    for label, fact in facts.items():
        _print_line(f"  {label:8} {fact}")


def _download(file: ModelFile, folder: Path, *, download: bool) -> None:
    by_hand = f"get it from {file.address} and put it in {folder} as {file.file_name}"
    if not (download and file.hub):
        by_command = f", or run `streamdeid models download {file.name}`" if file.hub else ""
        raise StreamdeidError(f"missing; {by_hand}{by_command}")
    _print_line(f"{file.name}: downloading {file.size_bytes:,} bytes. Terms: {file.terms}")
    try:
        file.hub.download_into(folder)
    except StreamdeidError as error:
        raise StreamdeidError(f"{error}; {by_hand}") from error


def _verify(file: ModelFile, folder: Path) -> str:
    path = file.checked(folder)
    if file.sha256:
        return f"{path} has the right SHA-256"
    no_hash = f"its SHA-256 is {sha256_of(path)}, with none to compare"
    if not file.check_tensors:
        return f"{path} is there; {no_hash}"
    file.check_tensors(file.name, path)
    return f"{path} has the right tensors; {no_hash}"


def _print_line(line: str) -> None:
    print(printable(line), flush=True)
