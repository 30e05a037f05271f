"""Put new faces, masks and zones into each frame."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import torch

from streamdeid.compositing.blend import blend
from streamdeid.compositing.masks import box_to_mask, mask_box, mask_zone
from streamdeid.job.records import Face, SafeFrame, TrackedFrame
from streamdeid.job.report import Tally
from streamdeid.optimiser.batches import Batches
from streamdeid.packs.pack import AnyPack, MaskReason
from streamdeid.runtime.stage import Stage
from streamdeid.settings import Settings

GPU_FRAMES, BATCH_FACES = 8, 16  # rendered together


class Blend(Stage[TrackedFrame, SafeFrame]):
    """Without a pack, every face is masked. An error in pasting stops the job."""

    name = "blend"
    takes_turns = True

    def __init__(self, pack: AnyPack | None, settings: Settings, tally: Tally, *, on_gpu: bool = False) -> None:
        self._pack, self._zones, self._tally = pack, settings.zones, tally
        self._mask_style = "blur" if settings.mode == "synthesise" else settings.mode
        self._head = settings.region == "head"
        # Whoever limits the look-ahead cannot wait for a batch either.
        self._frames_at_once = min(GPU_FRAMES, 1 + settings.look_ahead_frames) if on_gpu else 1
        self._batches = Batches(BATCH_FACES)

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[SafeFrame]:
        waiting = iter(records)
        while group := list(itertools.islice(waiting, self._frames_at_once)):
            faces = [face for record in group for face in record.faces if face.latent is not None]
            with self._tally.masking_on_error(self.name):
                self._batches.run(self._render, faces)
            yield from map(self._blend, group)

    def _render(self, faces: Sequence[Face]) -> None:
        assert self._pack
        latents = torch.stack([face.latent for face in faces if face.latent is not None])
        try:
            patches = self._pack.render_many([face.observation for face in faces], latents)
        except torch.OutOfMemoryError:
            raise  # the batch is halved
        except Exception:
            if len(faces) == 1:
                raise
            for face in faces:  # one face's fault is its own
                with self._tally.masking_on_error(self.name):
                    self._render([face])
        else:
            for face, patch in zip(faces, patches, strict=True):
                face.patch = patch

    def _blend(self, record: TrackedFrame) -> SafeFrame:
        masks = []
        for face in record.faces:
            reason = None if face.patch else face.mask_reason if self._pack else MaskReason.REQUESTED
            self._tally.count(face.track, reason)
            if opacity := 1.0 if reason else face.fade:
                masks.append((box_to_mask(face.detection, head=self._head), opacity))
        masked, fading = [box for box, opacity in masks if opacity == 1], [mask for mask in masks if mask[1] < 1]
        blend(record.frame, [face.patch for face in record.faces if face.patch], masked, self._mask_style, fading)
        for zone in self._zones:
            mask_zone(record.frame, zone)
        for box_px in record.solid_boxes_px:
            mask_box(record.frame, box_px)
        self._tally.frames += 1
        return SafeFrame(record.frame)
