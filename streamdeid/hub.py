"""Fetch one pinned file from Hugging Face, once, within a deadline."""

import hashlib
import logging
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from streamdeid.errors import StreamdeidError


@dataclass(frozen=True)
class HubFile:
    repository: str
    revision: str
    name: str
    sha256: str

    def fetch(self, *, offline: bool, patience_seconds: float) -> Path:
        from huggingface_hub import try_to_load_from_cache  # slow to import, and often not needed

        cached = try_to_load_from_cache(self.repository, self.name, revision=self.revision)
        if not isinstance(cached, str) and offline:
            raise StreamdeidError(f"{self.name} has not been downloaded, and this run is offline")
        path = Path(cached if isinstance(cached, str) else self._download(patience_seconds))
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise StreamdeidError(f"{path} has the wrong SHA-256; delete it to download it again")
        return path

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
