"""The way a frame goes: decode, detect and track, align and invert, optimise, blend, encode."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from streamdeid.compositing.blend import blend
from streamdeid.compositing.masks import box_to_mask, mask_zone
from streamdeid.detection.detector import Detector
from streamdeid.job.records import Face, SafeFrame, TrackedFrame
from streamdeid.job.report import Tally
from streamdeid.media import Frame, Sink, Source
from streamdeid.optimiser.warm_start import WarmStarter
from streamdeid.packs.pack import AnyPack, MaskReason, Observation, Patch
from streamdeid.runtime.stage import Stage, with_look_ahead
from streamdeid.settings import Settings
from streamdeid.tracking.cuts import CutFinder
from streamdeid.tracking.tracker import WEAK_SHARE, Tracker

START_LOOK_AHEAD_FRAMES = 5  # a track's first frame is often its worst, so its stranger is chosen on a few


class Decode(Stage[None, Frame]):
    name = "decode"

    def __init__(self, source: Source) -> None:
        self._source = source

    def __call__(self, records: Iterable[None]) -> Iterator[Frame]:
        return self._source.frames()


class DetectAndTrack(Stage[Frame, TrackedFrame]):
    """An error here stops the job: without boxes, nothing says where the faces are."""

    name = "detect"

    def __init__(self, detector: Detector, settings: Settings) -> None:
        self._detector, self._look_ahead_frames = detector, settings.look_ahead_frames
        self._sure_score = detector.sure_score * (1.5 - settings.sensitivity)
        self._tracker = Tracker(sure_score=self._sure_score, extend_frames=settings.extend_frames)
        self._cuts = CutFinder()

    def __call__(self, records: Iterable[Frame]) -> Iterator[TrackedFrame]:
        for frame, later in with_look_ahead(map(self._detect, records), self._look_ahead_frames):
            if frame.index == 0 and not later:
                self._tracker.confirm_for_still()
            faces = [Face(*pair) for pair in self._tracker.faces_at(frame.index).items()]
            yield TrackedFrame(frame, faces, self._tracker.live_tracks)

    def _detect(self, frame: Frame) -> Frame:
        rgb = frame.rgb()
        self._tracker.update(
            frame.index, self._detector.detect(rgb, WEAK_SHARE * self._sure_score), cut=self._cuts.is_cut(rgb)
        )
        return frame


class AlignAndInvert(Stage[TrackedFrame, TrackedFrame]):
    name = "align"

    def __init__(self, pack: AnyPack, settings: Settings, tally: Tally) -> None:
        self._pack, self._smallest_px, self._tally = pack, settings.smallest_face_px, tally
        self._previous: dict[int, Observation] = {}

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            for face in record.faces:
                with self._tally.masking_on_error(self.name):
                    seen = self._observe(record.frame, face)
                    if isinstance(seen, MaskReason):
                        face.mask_reason = seen
                    else:
                        face.observation = seen
            self._previous = {face.track: face.observation for face in record.faces if face.observation}
            yield record

    def _observe(self, frame: Frame, face: Face) -> Observation | MaskReason:
        previous = self._previous.get(face.track)
        # A face that hovers round the limit would otherwise flash between stranger and mask.
        if face.detection.size_px < self._smallest_px * (0.9 if previous else 1.0):
            return MaskReason.TOO_SMALL
        return self._pack.observe(frame, face.detection, previous)


class Optimise(Stage[TrackedFrame, TrackedFrame]):
    name = "optimise"

    def __init__(self, warm_starter: WarmStarter, settings: Settings, tally: Tally) -> None:
        self._warm_starter, self._tally = warm_starter, tally
        self._look_ahead_frames = min(START_LOOK_AHEAD_FRAMES, settings.look_ahead_frames)

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record, later in with_look_ahead(records, self._look_ahead_frames):
            with self._tally.masking_on_error(self.name):
                self._optimise(record, later)
            self._warm_starter.forget_all_but(record.live_tracks)
            self._tally.optimiser_steps = self._warm_starter.steps_taken
            yield record

    def _optimise(self, record: TrackedFrame, later: deque[TrackedFrame]) -> None:
        observations = {face.track: [face.observation] for face in record.faces if face.observation}
        for face in (face for other in later for face in other.faces):
            if face.observation and face.track in observations:
                observations[face.track].append(face.observation)
        latents = self._warm_starter.advance(observations)
        for face in record.faces:
            face.latent = latents.get(face.track)
            if face.observation and face.latent is None:
                face.mask_reason = MaskReason.TOO_SIMILAR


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
            self._tally.frames += 1
            yield SafeFrame(record.frame)

    def _render(self, face: Face) -> Patch | None:
        if self._pack and face.latent is not None:
            with self._tally.masking_on_error(self.name):
                return self._pack.render(face.observation, face.latent)
        return None


class Encode(Stage[SafeFrame, None]):
    name = "encode"

    def __init__(self, sink: Sink, on_frame: Callable[[], object]) -> None:
        self._sink, self._on_frame = sink, on_frame

    def __call__(self, records: Iterable[SafeFrame]) -> Iterator[None]:
        for record in records:
            self._sink.write(record.frame)
            self._on_frame()
            yield
