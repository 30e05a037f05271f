"""Tell whether a file is the one it was, and which models a run used."""

import hashlib
from pathlib import Path

from streamdeid.detection.embedded import EMBEDDED_FILE, VERIFIER_FILE
from streamdeid.detection.yunet import YUNET_FILE
from streamdeid.errors import StreamdeidError
from streamdeid.job.folders import files_in
from streamdeid.packs.compact.pack import WEIGHTS
from streamdeid.settings import Settings


def sha256_of(path: Path) -> str:
    if not path.is_file():  # a pipe would block
        raise StreamdeidError(f"{path}: {'not a plain file' if path.exists() else 'no such file'}")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_of(path: Path) -> list[int]:
    """While this stays the same, a file need not be read again. Tools can set the first time, but not the second."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def model_hashes(settings: Settings, detector: str) -> dict[str, str]:
    """`detector` is the name of the one that was opened, which `auto` does not tell."""
    hashes = {}
    if detector == "yunet":
        hashes[f"detector/{YUNET_FILE.name}"] = YUNET_FILE.sha256  # checked when it was opened
    else:
        files = (EMBEDDED_FILE, VERIFIER_FILE) if detector == "embedded" else (Path(settings.detector),)
        hashes |= {f"detector/{path.name}": sha256_of(path) for path in files}
    if settings.mode == "synthesise":
        hashes |= {f"pack/{name.as_posix()}": sha256_of(WEIGHTS / name) for name in files_in(WEIGHTS)}
    return hashes
