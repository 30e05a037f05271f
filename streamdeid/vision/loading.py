"""Which models may be loaded, where they come from, and where they run."""

from dataclasses import dataclass
from pathlib import Path

from streamdeid.core.terms import OWN_WEIGHTS, USERS_OWN, Terms
from streamdeid.downloads.hub import HubFile, sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.vision.weights import WEIGHTS


@dataclass(frozen=True)
class Loading:
    offline: bool = False
    cuda_index: int | None = None
    models_dir: str | None = None
    permissive_only: bool = False
    patience_seconds: float = 60.0  # for a download

    def fetch(self, file: HubFile) -> Path:
        return file.fetch(offline=self.offline, patience_seconds=self.patience_seconds, models_dir=self.models_dir)

    def allow(self, model: str, terms: Terms, advice: str) -> None:
        """Call before loading it."""
        if self.permissive_only and terms.allows_commercial_use is False:
            raise StreamdeidError(f"--permissive-only bars {model} ({terms.text}); {advice}")

    def terms_of_users_file(self, path: Path) -> Terms:
        """A copy of the project's own weights keeps their terms."""
        same_size = (own for own in WEIGHTS.rglob("*.onnx") if own.stat().st_size == path.stat().st_size)
        terms = OWN_WEIGHTS if sha256_of(path) in map(sha256_of, same_size) else USERS_OWN
        self.allow(str(path), terms, "give another file")
        return terms
