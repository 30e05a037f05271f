"""The compact pack's pack.json: its version, its terms, and the steering for each `--similarity`."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from streamdeid.errors import StreamdeidError

PACK_VERSION = 2
_LOWEST_TARGET_OF_VERSION_1 = -0.22  # its own was out of reach on purpose, and would now draw the person's opposite


@dataclass(frozen=True)
class Calibration:
    """The targets at which a real recogniser measures the similarity that was asked for."""

    identity_target: float
    identity_limit: float
    real_share: float


def read_calibration(folder: Path, similarity: float | Calibration) -> tuple[Calibration, str]:
    """And the pack's terms. A calibration that is given, as while calibrating, is taken as it is."""
    manifest = json.loads((folder / "pack.json").read_bytes())
    if (version := manifest["version"]) not in (1, PACK_VERSION):
        raise StreamdeidError(f"pack version {version} is unknown; this release reads 1 and {PACK_VERSION}")
    if isinstance(similarity, Calibration):
        return similarity, manifest["terms"]
    rows = manifest["calibration"]
    measured = [row["similarity"] for row in rows]
    found = Calibration(
        *(float(np.interp(similarity, measured, [r[f.name] for r in rows])) for f in fields(Calibration))
    )
    if version == 1:
        found = replace(found, identity_target=max(found.identity_target, _LOWEST_TARGET_OF_VERSION_1))
    return found, manifest["terms"]
