import time
from types import SimpleNamespace

import av
import pytest

from pipelines.rig.footage import number_of
from streamdeid import Settings
from streamdeid.live.counts import Counts
from streamdeid.live.decoder import Decoder
from streamdeid.live.plan import plan_cameras
from streamdeid.live.status import Status


@pytest.mark.parametrize("reason", ["damaged", "decoder_behind"])
def test_after_a_bad_or_late_packet_nothing_is_shown_until_a_key_frame(loop, reason):
    _, (plan,) = plan_cameras(["rtsp://127.0.0.1:9/camera"], "rec", Settings(max_wait=10))
    counts, frames = Counts(), []
    with av.open(loop) as container:
        decoder = Decoder(container, plan, SimpleNamespace(put=frames.append, end_feed=list), counts, Status("it"))
        for number, packet in enumerate(packet for packet in container.demux() if packet.size):
            if number == 4 and reason == "damaged":
                whole, kept = bytes(packet), packet.size // 2
                packet.update(whole[:kept] + b"\xff" * (packet.size - kept))
            decoder.put(packet, time.monotonic() - 60 * (number == 4 and reason == "decoder_behind"))
        decoder.end()
        decoder.run()
    assert [number_of(captured.frame.rgb()) for captured in frames] == [*range(4), *range(10, 20)]
    assert (decoder.error, counts.dropped[reason]) == (None, 6)
