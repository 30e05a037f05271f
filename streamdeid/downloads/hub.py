"""Find one pinned file in the models folder, or fetch it from Hugging Face."""

import hashlib
import logging
import os
import tempfile
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from streamdeid.errors import StreamdeidError

FOLDER_VARIABLE = "STREAMDEID_MODELS_DIR"

# Unless it finds this when it is imported, the client first asks the hub for a list of tools, which can take longer
# than a run waits, and then reports which of them started it.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def models_folder(given: str | None = None) -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = given or os.environ.get(FOLDER_VARIABLE) or Path(cache, "streamdeid", "models")
    return Path(os.path.expanduser(folder))  # noqa: PTH111 - pathlib's raises for a user who has no home


def is_there(path: Path) -> bool:
    """`Path.is_file` raises in a folder that may not be read, such as another user's home."""
    return os.path.isfile(path)  # noqa: PTH113


def sha256_of(path: Path) -> str:
    try:
        if not path.is_file():  # a pipe would block
            raise StreamdeidError(f"{path}: {'not a plain file' if path.exists() else 'no such file'}")
        status = path.stat()
        return _sha256(path.resolve(), status.st_size, status.st_ctime_ns)
    except OSError as error:
        raise StreamdeidError(f"{path}: {error.strerror}") from None


def hashes_of(*paths: Path) -> dict[str, str]:
    return {path.name: sha256_of(path) for path in paths}


@lru_cache(maxsize=32)
def _sha256(path: Path, size: int, changed_ns: int) -> str:
    """A job checks its files twice, and one of them has over a gigabyte."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class HubFile:
    repository: str
    revision: str
    name: str
    sha256: str

    @property
    def address(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.name}"

    def find(self, folder: Path) -> Path | None:
        """In the models folder or else in the hub client's own cache, unchecked."""
        if is_there(path := folder / Path(self.name).name):
            return path
        from huggingface_hub import try_to_load_from_cache  # slow to import, and often not needed

        cached = try_to_load_from_cache(self.repository, self.name, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def fetch(self, *, offline: bool, patience_seconds: float, models_dir: str | None = None) -> Path:
        """For a small file, in the course of a run: once, and within a deadline."""
        if (path := self.find(models_folder(models_dir))) is None:
            if offline:
                raise StreamdeidError(f"{self.name} has not been downloaded, and this run is offline")
            path = Path(self._download(patience_seconds))
        if sha256_of(path) != self.sha256:
            # The cache's name is a link, which the client would only make again.
            raise StreamdeidError(f"{path.resolve()} has the wrong SHA-256; delete it to download it again")
        return path

    def download_into(self, folder: Path) -> Path:
        """With no deadline. The file gets its name only once its hash is right."""
        from huggingface_hub import hf_hub_download

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=folder) as staging:
            try:
                got = hf_hub_download(
                    self.repository, self.name, revision=self.revision, token=False, local_dir=staging
                )
            except Exception as error:
                raise StreamdeidError(f"could not be downloaded from Hugging Face ({_cause(error)})") from error
            if sha256_of(Path(got)) != self.sha256:
                raise StreamdeidError("what Hugging Face sent has the wrong SHA-256, and was not kept")
            return Path(got).replace(folder / Path(self.name).name)

    def _download(self, patience_seconds: float) -> str:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # its retries would talk over the run
        disable_progress_bars("huggingface_hub")
        result: Future[str] = Future()

        def download() -> None:
            try:
                result.set_result(hf_hub_download(self.repository, self.name, revision=self.revision, token=False))
            except Exception as error:
                result.set_exception(error)

        # The library's time-outs do not bound name look-ups or retries, and a pool's thread would hold up exit.
        threading.Thread(target=download, name="download", daemon=True).start()
        try:
            return result.result(patience_seconds)
        except Exception as error:
            raise StreamdeidError(f"{self.name} could not be downloaded from Hugging Face") from error


def _cause(error: Exception) -> str:
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    is_wrapped = isinstance(error, LocalEntryNotFoundError)  # the client's word for most failures
    if isinstance(answer := error.__cause__ if is_wrapped else error, HfHubHTTPError):
        return f"HTTP {answer.response.status_code}"
    if is_wrapped:
        return "it cannot be reached"
    return getattr(error, "strerror", None) or type(error).__name__
