"""Publish a clip in a loop, in real time, without encoding it again. SIGUSR1 throws its clock an hour ahead."""

import argparse
import itertools
import signal
import time
from contextlib import suppress
from fractions import Fraction

import av

SOUND_RATE = 8000
_TONE = b"\x9f" * 8 + b"\x1f" * 8  # a 500 Hz square wave in G.711


def publish(clip: str, url: str, has_sound: bool, jumps: list[None]) -> None:
    with av.open(clip) as source, av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as output:
        step = 1 / Fraction(str(source.streams.video[0].guessed_rate))
        video = output.add_stream_from_template(source.streams.video[0])
        sound = output.add_stream("pcm_mulaw", SOUND_RATE, layout="mono") if has_sound else None
        frames = [(bytes(packet), packet.is_keyframe) for packet in source.demux(video=0) if packet.size]
        output.start_encoding()
        began = time.monotonic()
        for number, (data, is_key) in enumerate(itertools.cycle(frames)):
            if (early := began + number * step - time.monotonic()) < -1:
                began -= early  # after a stall, a camera has nothing to catch up with
            time.sleep(max(0, early))
            tone = _TONE * round(step * SOUND_RATE / len(_TONE))
            for stream, content in [(video, data), *([(sound, tone)] if sound else [])]:
                packet = av.Packet(content)
                packet.stream, packet.time_base, packet.is_keyframe = stream, step, is_key
                packet.pts = packet.dts = number + round(3600 * len(jumps) / step)
                output.mux(packet)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip")
    parser.add_argument("url")
    parser.add_argument("--sound", action="store_true")
    arguments = parser.parse_args()
    jumps: list[None] = []
    signal.signal(signal.SIGUSR1, lambda *_: jumps.append(None))
    while True:
        with suppress(av.FFmpegError):
            publish(arguments.clip, arguments.url, arguments.sound, jumps)
        time.sleep(0.25)


if __name__ == "__main__":
    main()
