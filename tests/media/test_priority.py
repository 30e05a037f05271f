import os
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest

from streamdeid import Settings, anonymise
from streamdeid.media.video_sink import VideoSink
from tests.media.awkward import write_video


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can take real-time priority")
def test_av1_leaves_no_thread_with_real_time_priority(tmp_path, monkeypatch):
    open_video, policies = VideoSink._open_video, set()

    def watched(*arguments):
        stream = open_video(*arguments)
        for thread in psutil.Process().threads():
            with suppress(ProcessLookupError):  # it has just ended
                policies.add(os.sched_getscheduler(thread.id))
        return stream

    monkeypatch.setattr(VideoSink, "_open_video", watched)
    source = write_video(tmp_path / "in.mp4", [np.zeros((64, 64, 3), np.uint8)] * 3)
    anonymise(source, tmp_path / "out.mkv", Settings(codec="av1", mode="solid", detector="embedded"))
    assert policies == {os.SCHED_OTHER}
