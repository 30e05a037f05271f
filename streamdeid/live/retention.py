"""How recordings are named, and which of them are deleted."""

import logging
import math
import re
import time
from collections.abc import Collection
from pathlib import Path

_RECORDING = re.compile(r"(?P<name>.*)_(?P<time>\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ)(_\d+)?\.mp4")
log = logging.getLogger(__name__)


def segment_path(stem: Path, unix_time: float, copy: int = 1) -> Path:
    """In UTC, so that daylight saving never repeats a name."""
    stamp = time.strftime("%Y-%m-%dT%H-%M-%SZ", time.gmtime(unix_time))
    return stem.parent / f"{stem.name}_{stamp}{f'_{copy}' if copy > 1 else ''}.mp4"


class Retention:
    """Touches only files that are named as this camera's recordings are."""

    def __init__(self, stem: Path, oldest_seconds: float | None, most_gigabytes: float | None) -> None:
        self._folder, self._name = stem.parent, stem.name
        self._oldest_seconds, self._most_bytes = oldest_seconds or math.inf, (most_gigabytes or math.inf) * 1e9
        self._has_warned = False

    def prune(self, spare: Path | None, names: Collection[str] = ()) -> None:
        """`names` stand in for the stem's."""
        if self._oldest_seconds == self._most_bytes == math.inf:
            return
        failure, total_bytes = None, 0
        try:
            found = filter(None, (_RECORDING.fullmatch(path.name) for path in self._folder.iterdir()))
            own = [(match["time"], match[0]) for match in found if match["name"] in (names or [self._name])]
            newest_first = [self._folder / name for _, name in sorted(own, reverse=True)]
        except OSError as error:
            newest_first, failure = [], error
        for path in newest_first:
            try:
                status = path.stat()
                total_bytes += status.st_size
                is_over = total_bytes > self._most_bytes or time.time() - status.st_mtime > self._oldest_seconds
                if is_over and path != spare:
                    path.unlink()
            except OSError as error:  # one file that cannot be deleted must not stop the pruning or the recording
                failure = error
        if failure and not self._has_warned:
            log.warning("%s: cannot delete old recordings: %s", failure.filename, failure.strerror)
        self._has_warned = failure is not None
