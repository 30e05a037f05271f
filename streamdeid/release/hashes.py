"""Tell whether a file is the one it was, and which models a run used."""

from pathlib import Path

from streamdeid.detection.embedded import EMBEDDED_FILE, INT8_FILE, VERIFIER_FILE
from streamdeid.detection.gate import GATE_FILE
from streamdeid.detection.yunet import YUNET_FILE
from streamdeid.downloads.hub import sha256_of
from streamdeid.downloads.model_files import SCRFD_FILE
from streamdeid.packs.choose import pack_files
from streamdeid.settings import Settings

# Their hashes are checked when they are opened.
_PINNED_DETECTORS = {
    "yunet": {YUNET_FILE.name: YUNET_FILE.sha256},
    "scrfd": {SCRFD_FILE.file_name: str(SCRFD_FILE.sha256)},
}
_PACKAGED_FILES = {"embedded": [INT8_FILE, EMBEDDED_FILE, VERIFIER_FILE, GATE_FILE], "yunet": [GATE_FILE], "scrfd": []}


def stamp_of(path: Path) -> list[int]:
    """While this stays the same, a file need not be read again. Tools can set the first time, but not the second."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def model_hashes(settings: Settings, detector: str) -> dict[str, str]:
    """`detector` is the name of the one that was opened, which `auto` does not tell."""
    files = _PACKAGED_FILES.get(detector, [VERIFIER_FILE, GATE_FILE, Path(settings.detector)])
    hashes = _PINNED_DETECTORS.get(detector, {}) | {path.name: sha256_of(path) for path in files}
    pack = pack_files(settings) if settings.mode == "synthesise" else {}
    return {f"detector/{name}": value for name, value in hashes.items()} | {
        f"pack/{name}": sha256_of(path) for name, path in pack.items()
    }
