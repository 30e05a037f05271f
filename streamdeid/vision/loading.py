"""Where a model may come from, and where it runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Loading:
    offline: bool = False
    cuda_index: int | None = None
    models_dir: str | None = None
    patience_seconds: float = 60.0  # for a download
