"""Files that appear whole or not at all."""

import hashlib
import json
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from filelock import FileLock, Timeout

from streamdeid.errors import StreamdeidError


@contextmanager
def whole_file(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Give a temporary path to write, and move it to `path` if the block succeeds.

    An OSError in the block is taken as a failure to write.
    """
    with staged_file(path, mode) as partial, write_errors(path):
        yield partial


def write_json(path: Path, content: object) -> None:
    """Whole, and laid out for people to read."""
    with whole_file(path) as partial, partial.open("w", encoding="utf-8") as file:
        json.dump(content, file, indent=2)
        file.write("\n")


@contextmanager
def staged_file(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """As `whole_file`, for a block that does other work too: its exceptions pass unchanged."""
    with scratch_file(path, mode) as partial:
        yield partial
        with write_errors(path):
            # Without this, a power cut can leave the final name on a file whose data never reached the disk.
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(path)


@contextmanager
def scratch_file(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """A temporary file that could take the place of `path`."""
    # Hidden and with no media extension, so that what a killed process leaves is never taken for a result.
    partial = path.parent / f".streamdeid-{secrets.token_hex(6)}.partial"
    with write_errors(path):
        # The move would replace a device such as /dev/null, and fail on a folder only after all the work.
        with suppress(FileNotFoundError):  # from Python 3.14, `exists` hides every other fault too
            if not stat.S_ISREG(path.stat().st_mode):
                what = "a folder" if path.is_dir() else "not a plain file"
                raise StreamdeidError(f"{path}: cannot write: it is {what}")
        partial.touch(mode, exist_ok=False)
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


def take_name(partial: Path, path: Path) -> bool:
    """False if it is in use. Two relays in one folder start their files in the same second, and a rename replaces."""
    try:
        os.link(partial, path)
    except OSError:
        if os.path.lexists(path):
            return False
        partial.rename(path)  # the disk has no hard links, as with FAT
    return True


@contextmanager
def claimed(path: Path, *, overwrite: bool) -> Iterator[None]:
    """Be the only run that writes `path`. The lock is the system's, so a run that was killed holds up no other."""
    digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]  # the name itself may be as long as names get
    lock = FileLock(path.parent / f".streamdeid-{digest}.lock", timeout=0)
    with write_errors(path):
        try:
            lock.acquire()
        except Timeout:
            raise StreamdeidError(f"{path}: another run is writing this file; wait for it, or stop it") from None
    try:
        if path.exists() and not overwrite:
            raise StreamdeidError(f"{path}: another run has just written this file; use --overwrite to replace it")
        yield
    finally:
        # Safe since filelock refuses a lock on a deleted file (from 3.20.4), and its release does not delete the
        # name again, which may by then be the next run's (from 3.29.5).
        with suppress(OSError):  # Windows deletes no open file
            Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn a failure to write into one line that names the final file, not the temporary one."""
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        raise StreamdeidError(f"{path}: cannot write: {error.strerror or error}") from error
