"""The way between a stranger and a mask."""

import numpy as np
import pytest
import torch

from streamdeid import Anonymiser, Settings
from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.tally import Tally
from streamdeid.media import array_frame
from streamdeid.pipeline.blend import Blend
from streamdeid.replacers.packs.compact.pack import CompactPack
from streamdeid.replacers.replacer import Video
from streamdeid.replacers.strangers.replacer import Strangers
from tests import faces

PICTURE, BOX = faces.scene()
SETTINGS = Settings(detector="embedded", seed=0)


def test_a_stranger_fades_to_the_mask_and_comes_back_the_same(monkeypatch):
    observe = CompactPack.observe
    monkeypatch.setattr(
        CompactPack,
        "observe",
        lambda self, frame, *rest: MaskReason.TOO_TURNED if frame.index == 6 else observe(self, frame, *rest),
    )
    after = np.array(list(Anonymiser(SETTINGS).stream([PICTURE] * 13)))
    whole_way = np.abs(after[6] - after[0].astype(int)).sum()
    assert np.abs(np.diff(after.astype(int), axis=0)).sum(axis=(1, 2, 3)).max() < 0.4 * whole_way
    assert np.abs(after[12] - after[0].astype(int)).sum() < 0.15 * whole_way
    assert not any(faces.is_untouched(PICTURE, frame, BOX) for frame in after)


@pytest.mark.parametrize(("fits", "replaced"), [(16, 10), (2, 10), (0, 0)])
def test_frames_are_rendered_together_on_a_gpu_and_masked_if_nothing_fits(pack, monkeypatch, fits, replaced):
    records, sizes, tally = [array_frame(PICTURE, index, 0.0) for index in range(10)], [], Tally()
    chain = Anonymiser(SETTINGS)._models.chain(Video(SETTINGS))
    for stage in (chain.find, *chain.prepare):
        records = list(stage(records))

    def render_many(observations, latents):
        sizes.append(len(latents))
        if len(latents) > fits:
            raise torch.OutOfMemoryError
        return pack._generator.patches(observations, pack.codes(latents))

    monkeypatch.setattr(pack, "render_many", render_many)
    after = [safe.frame for safe in Blend(Strangers(pack, on_gpu=True), Video(SETTINGS, tally))(records)]
    assert (sizes[0], tally.replaced, [frame.index for frame in after]) == (8, replaced, list(range(10)))
    assert not any(faces.is_untouched(PICTURE, frame.rgb(), BOX) for frame in after)


def test_a_face_that_stays_hidden_is_tried_less_often_and_masked_meanwhile(monkeypatch):
    observe, tried = CompactPack.observe, []

    def hidden_at_first(self, frame, *rest):
        tried.append(frame.index)
        return MaskReason.HIDDEN if frame.index < 14 else observe(self, frame, *rest)

    monkeypatch.setattr(CompactPack, "observe", hidden_at_first)
    after = list(Anonymiser(SETTINGS).stream([PICTURE] * 19))
    assert tried == [*range(7), 8, 12, 16, 17, 18]
    assert not any(faces.is_untouched(PICTURE, frame, BOX) for frame in after)


def test_a_mask_for_the_head_also_covers_the_hair():
    after = Anonymiser(Settings(detector="embedded", mode="solid", region="head")).process(faces.portrait())
    assert after[[35, 90, 95], [225, 165, 285]].max() < 30
