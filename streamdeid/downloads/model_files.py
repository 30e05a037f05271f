"""The model files that do not ship in the package: where each comes from, and how it is recognised.

Sizes and hashes are from upstream and from other users' records.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from streamdeid.downloads.hub import HubFile, is_there, sha256_of
from streamdeid.errors import StreamdeidError


@dataclass(frozen=True)
class ModelFile:
    name: str
    used_by: str
    terms: str
    file_name: str
    address: str
    size_bytes: int | None = None
    sha256: str | None = None
    hub: HubFile | None = None
    also_at: str | None = None  # where else it is looked for: under another name in the folder, or elsewhere
    check_tensors: Callable[[str, Path], None] | None = None  # given the name and the path, if there is no hash

    @classmethod
    def on_hub(
        cls, name: str, used_by: str, terms: str, hub: HubFile, size_bytes: int, also_at: str | None = None
    ) -> Self:
        return cls(name, used_by, terms, Path(hub.name).name, hub.address, size_bytes, hub.sha256, hub, also_at)

    def find(self, folder: Path) -> Path | None:
        places = (folder / os.path.expanduser(at) for at in (self.file_name, self.also_at) if at)  # noqa: PTH111
        return next(filter(is_there, places), None) or (self.hub.find(folder) if self.hub else None)

    def checked(self, folder: Path) -> Path:
        """Its path, if its size and hash are right as far as they are known."""
        if (path := self.find(folder)) is None:
            raise StreamdeidError(f"{self.file_name} is not in {folder}; run `streamdeid models download {self.name}`")
        advice = f"delete it and run `streamdeid models download {self.name}`"
        if self.size_bytes not in (None, size := path.stat().st_size):
            raise StreamdeidError(f"{path}: damaged or another file: {size:,} bytes, not {self.size_bytes:,}; {advice}")
        if self.sha256 and sha256_of(path) != self.sha256:
            raise StreamdeidError(f"{path}: damaged or another file: it has the wrong SHA-256; {advice}")
        return path


YOLOX_FILE = ModelFile.on_hub(
    "yolox",
    "--people-detector yolox",
    "Apache-2.0",
    HubFile(
        "opencv/object_detection_yolox",
        "78c368f74ce73ee28fc7a1be418a598c71b58b52",
        "object_detection_yolox_2022nov.onnx",
        "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063",
    ),
    35_858_002,
)


def _from_buffalo(name: str, used_by: str, file_name: str, size_bytes: int, sha256: str) -> ModelFile:
    """insightface's own copy of its buffalo_l pack serves as well."""
    hub = HubFile("public-data/insightface", "main", f"models/buffalo_l/{file_name}", sha256)
    terms = "non-commercial research only (InsightFace)"
    return ModelFile.on_hub(name, used_by, terms, hub, size_bytes, f"~/.insightface/models/buffalo_l/{file_name}")


SCRFD_FILE = _from_buffalo(
    "scrfd",
    "--detector scrfd",
    "det_10g.onnx",
    16_923_827,
    "5838f7fe053675b1c7a08b633df49e7af5495cee0493c7dcf6697200b85b5b91",
)
ARCFACE_FILE = _from_buffalo(
    "arcface",
    "--recogniser arcface",
    "w600k_r50.onnx",
    174_383_860,
    "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43",
)
