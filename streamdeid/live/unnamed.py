"""Keep apart the recordings of cameras that were given no name, and so are all called the same."""

import hashlib
import logging
import os
import re
from pathlib import Path

from streamdeid.live.address import Address
from streamdeid.media.writing import scratch_file, take_name, write_errors

UNNAMED = "camera"
OWNER_NAME = ".streamdeid-camera"
_SECRET = re.compile(r"(pass\w*|pwd|token)=[^&/;_]*", re.IGNORECASE)
log = logging.getLogger(__name__)


class SharedName:
    """In each folder, the first camera to record has the plain name. Any other adds a digest of its address."""

    def __init__(self, plain: Path, address: Address) -> None:
        lasting = _SECRET.sub("", address.url.replace(f"//{address.login}@", "//", 1))  # passwords get changed
        self._digest = hashlib.sha256(lasting.encode(errors="surrogateescape")).hexdigest()[:8]
        self._plain, self._apart = plain, plain.with_name(f"{plain.name}-{self._digest}")
        self._owner, self._has_warned = plain.with_name(OWNER_NAME), False

    def own_names(self) -> list[str]:
        """Those whose recordings this camera may delete. Without an owner, the plain name's are from release 0.1.0."""
        return [self._apart.name, *([] if self._is_anothers() else [self._plain.name])]

    def claim(self) -> Path:
        """Gives the stem to record under."""
        if not self._owner.exists():
            self._owner.parent.mkdir(parents=True, exist_ok=True)
            with scratch_file(self._owner) as partial, write_errors(self._owner):
                with partial.open("w") as file:
                    print(self._digest, file=file, flush=True)
                    os.fsync(file.fileno())
                take_name(partial, self._owner)
        if not self._is_anothers():
            return self._plain
        if not self._has_warned:
            advice = f"if this is that camera at a new address, delete {self._owner}, or its old recordings stay"
            log.warning(
                "%s: is another camera's name, so this one records as %s; %s", self._plain, self._apart.name, advice
            )
        self._has_warned = True
        return self._apart

    def _is_anothers(self) -> bool:
        try:
            return self._owner.read_bytes().strip() != self._digest.encode()
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:  # another user's relay wrote it
            return True
