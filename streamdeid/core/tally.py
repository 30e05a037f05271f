"""What was done to one video, counted as it goes."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from streamdeid.core.records import TrackedRegion
from streamdeid.core.regions import FACES

log = logging.getLogger(__name__)


@dataclass
class Tally:
    """Each field has one stage that writes it."""

    frames: int = 0
    replaced: int = 0
    masked: Counter[str] = field(default_factory=Counter)
    others: Counter[str] = field(default_factory=Counter)  # masked regions that are not faces, by kind
    tracks: set[int] = field(default_factory=set)
    optimiser_steps: int = 0
    loading_seconds: float = 0.0  # spent on a model that was loaded on demand
    kept: int = 0  # left as they are, on purpose
    first_errors: dict[str, str] = field(default_factory=dict)  # by stage
    notes: dict[str, None] = field(default_factory=dict)  # warnings, each once and in order

    @property
    def warnings(self) -> list[str]:
        errors = dict(self.first_errors).items()  # a copy, since a stage may be adding to it
        return [
            *(f"faces were masked because the {stage} stage failed ({error})" for stage, error in errors),
            *self.notes,
        ]

    def warn(self, text: str) -> None:
        self.notes[text] = None

    def count(self, tracked: TrackedRegion) -> None:
        self.tracks.add(tracked.track)
        if tracked.region.kind != FACES:
            self.others[tracked.region.kind] += 1
        elif tracked.patch:
            self.replaced += 1
        else:
            self.masked[tracked.mask_reason.value] += 1

    @contextmanager
    def masking_on_error(self, stage: str) -> Iterator[None]:
        """Note an error and go on. The faces concerned have no latent or patch, so they are masked."""
        try:
            yield
        except Exception as error:
            log.debug("the %s stage failed", stage, exc_info=True)
            self.first_errors.setdefault(stage, f"{type(error).__name__}: {error}")
