"""The pack.json of a user's own pack folder. Each kind of pack checks the keys that it needs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamdeid.errors import StreamdeidError

MANIFEST_NAME = "pack.json"
MOST_MANIFEST_BYTES = 1_000_000


@dataclass(frozen=True)
class Manifest:
    path: Path
    content: dict[str, Any]


def read_manifest(given: Path) -> Manifest:
    """`given` is the pack's folder, or the manifest itself."""
    path = given if given.name == MANIFEST_NAME else given / MANIFEST_NAME
    if not path.is_file():
        raise StreamdeidError(f"{path.parent}: not a pack, which is a folder with a {MANIFEST_NAME}")
    try:
        if path.stat().st_size > MOST_MANIFEST_BYTES:
            raise StreamdeidError(f"{path}: a manifest may have at most {MOST_MANIFEST_BYTES:,} bytes")
        content = json.loads(path.read_bytes())  # from bytes, it also reads a byte-order mark and UTF-16
    except OSError as error:
        raise StreamdeidError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise StreamdeidError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(content, dict) or "version" not in content:
        raise StreamdeidError(f"{path}: not a pack's manifest: it has no version")
    return Manifest(path, content)
