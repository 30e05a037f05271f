"""Tell whether a file is the one it was."""

from pathlib import Path


def stamp_of(path: Path) -> list[int]:
    """While this stays the same, a file need not be read again. Tools can set the first time, but not the second."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
