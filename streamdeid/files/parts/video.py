"""What the steps of one split video share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from streamdeid.corrections.track_file import Track
from streamdeid.files.orders import Order
from streamdeid.files.parts.plan import SplitPlan
from streamdeid.files.parts.store import STITCHED, PartStore, from_stored, name_of
from streamdeid.files.plan import Task
from streamdeid.pipeline.models import Models
from streamdeid.settings import Settings
from streamdeid.signals.noting import NoteSignals

if TYPE_CHECKING:
    from streamdeid.identities.checks import Checks


@dataclass(frozen=True)
class SplitVideo:
    order: Order
    task: Task  # with the place where the output is staged
    store: PartStore
    plan: SplitPlan
    settings: Settings
    models: Models
    checks: "Checks | None"
    signals: NoteSignals | None

    @property
    def needs_tracks(self) -> bool:
        return self.order.needs_tracks(self.settings)

    def stitched_tracks(self, part: range) -> list[Track]:
        return from_stored(self.store.read(name_of(part, STITCHED))["tracks"])
