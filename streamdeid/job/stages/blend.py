"""Put new faces, masks and zones into each frame."""

from collections.abc import Iterable, Iterator

from streamdeid.compositing.blend import blend
from streamdeid.compositing.masks import box_to_mask, mask_box, mask_zone
from streamdeid.job.records import Face, SafeFrame, TrackedFrame
from streamdeid.job.report import Tally
from streamdeid.packs.pack import AnyPack, MaskReason, Patch
from streamdeid.runtime.stage import Stage
from streamdeid.settings import Settings


class Blend(Stage[TrackedFrame, SafeFrame]):
    """Without a pack, every face is masked. An error in pasting stops the job."""

    name = "blend"

    def __init__(self, pack: AnyPack | None, settings: Settings, tally: Tally) -> None:
        self._pack, self._zones, self._tally = pack, settings.zones, tally
        self._mask_style = "blur" if settings.mode == "synthesise" else settings.mode

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[SafeFrame]:
        for record in records:
            patches, masked = [], []
            for face in record.faces:
                if patch := self._render(face):
                    patches.append(patch)
                    self._tally.count(face.track, None)
                else:
                    masked.append(box_to_mask(face.detection))
                    self._tally.count(face.track, face.mask_reason if self._pack else MaskReason.REQUESTED)
            blend(record.frame, patches, masked, self._mask_style)
            for zone in self._zones:
                mask_zone(record.frame, zone)
            for box_px in record.solid_boxes_px:
                mask_box(record.frame, box_px)
            self._tally.frames += 1
            yield SafeFrame(record.frame)

    def _render(self, face: Face) -> Patch | None:
        if self._pack and face.latent is not None:
            with self._tally.masking_on_error(self.name):
                return self._pack.render(face.observation, face.latent)
        return None
