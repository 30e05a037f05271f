"""Put patches, masks and zones into each frame."""

import itertools
from collections.abc import Iterable, Iterator

from streamdeid.core.choices import TARGETS
from streamdeid.core.records import SafeFrame, TrackedFrame, TrackedRegion
from streamdeid.core.stage import Stage
from streamdeid.media import Frame
from streamdeid.pipeline.label import burn_label
from streamdeid.replacers.compositing import composite
from streamdeid.replacers.masks import Mask, solid
from streamdeid.replacers.replacer import Replacer, Video
from streamdeid.replacers.zones import mask_box, mask_zones


class Blend(Stage[TrackedFrame, SafeFrame]):
    """A region without a patch is masked. An error in pasting stops the job."""

    name = "blend"
    takes_turns = True

    def __init__(self, replacer: Replacer, video: Video) -> None:
        self._replacer, self._video = replacer, video

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[SafeFrame]:
        waiting = iter(records)
        while group := list(itertools.islice(waiting, self._replacer.frames_at_once(self._video))):
            with self._video.tally.masking_on_error(self.name):
                self._replacer.replace(group, self._video)
            yield from map(self._blend, group)

    def _blend(self, record: TrackedFrame) -> SafeFrame:
        frame, tally = record.frame, self._video.tally
        masks = [self._mask(tracked, frame) for tracked in record.regions if tracked.fade or not tracked.patch]
        composite(frame, [tracked.patch for tracked in record.regions if tracked.patch], masks)
        mask_zones(frame, self._video.settings.zones)
        for box_px in record.solid_boxes_px:
            mask_box(frame, box_px)
        if label := self._video.settings.label:
            burn_label(frame, label, self._video.settings.width)
        for tracked in record.regions:
            tally.count(tracked)
        tally.frames += 1
        return SafeFrame(frame)

    def _mask(self, tracked: TrackedRegion, frame: Frame) -> Mask:
        target = TARGETS[tracked.region.kind]
        shape = target.shape(tracked.region, (frame.width, frame.height), self._video.settings)
        wholes = (TARGETS[kind] for kind in target.part_of if kind in self._video.settings.hide)
        fill = solid if any(kind.always_solid for kind in (target, *wholes)) else self._replacer.fill
        return Mask(shape, fill, tracked.fade if tracked.patch else 1.0)
