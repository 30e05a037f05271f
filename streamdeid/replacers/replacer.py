"""What the chain asks of anything that replaces regions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.records import TrackedFrame
from streamdeid.core.stage import Stage
from streamdeid.core.tally import Tally
from streamdeid.replacers.masks import Fill
from streamdeid.settings import Settings


@dataclass(frozen=True)
class Video:
    """One video, picture or unbroken stretch of a camera."""

    settings: Settings
    tally: Tally = field(default_factory=Tally)
    name: str = ""  # keeps the files of a seeded run from sharing their strangers
    is_live: bool = False  # no stage after detection may hold a frame back
    expected_frames: int = 0  # by what a file states of itself


class Replacer:
    """Holds a job's models, and nothing of any one video. As it stands, it masks every region.

    A subclass gives regions patches. Whatever it leaves without one is masked, so it cannot fail open.
    """

    def __init__(self, fill: Fill) -> None:
        self.fill = fill
        self.files: dict[str, str] = {}  # by name, the SHA-256 of each model file that it uses

    def load(self, before_torch: Callable[[], None], *, on_demand: bool) -> None:
        """Load what opening put off: now, or with `on_demand` when it is first needed."""

    def describe(self) -> dict[str, Any] | None:
        """The report's `pack`."""
        return None

    def stages(self, video: Video) -> Sequence[Stage[TrackedFrame, TrackedFrame]]:
        """For work that follows tracks from frame to frame."""
        return ()

    def frames_at_once(self, video: Video) -> int:
        return 1

    def replace(self, frames: Sequence[TrackedFrame], video: Video) -> None:
        """Set each region's `patch`, or its `mask_reason`."""
        for tracked in (tracked for frame in frames for tracked in frame.regions):
            tracked.mask_reason = MaskReason.REQUESTED


OpenReplacer = Callable[[Settings], Replacer]
