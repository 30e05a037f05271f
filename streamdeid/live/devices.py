"""A camera that is plugged into this machine, which each system opens in its own way."""

import time
from collections.abc import Callable, Iterator

import av
from av.container import InputContainer

from streamdeid.errors import StreamdeidError
from streamdeid.live.address import Address
from streamdeid.media.demuxing import packets

# macOS opens a camera only at a rate that it offers, and few offer FFmpeg's default of 29.97.
_MAC_FRAME_RATES = ("30", "30000/1001", "25", "24", "20", "15", "60", "60000/1001", "50", "10", "5")
_POLL_SECONDS = 0.005


def open_device(address: Address, open_url: Callable[..., InputContainer]) -> InputContainer:
    """`open_url` takes FFmpeg's name for the device, and further options."""
    if address.format == "dshow":  # which knows devices only by name
        cameras = [device for device in av.enumerate_input_devices("dshow") if "video" in device.media_types]
        if int(address.url) >= len(cameras):
            names = ", ".join(f"{number} ({camera.description})" for number, camera in enumerate(cameras))
            raise StreamdeidError(f"there is no such camera; this machine has {names or 'none'}")
        return open_url(f"video={cameras[int(address.url)].name}")
    if address.format == "avfoundation":
        for rate in _MAC_FRAME_RATES:
            try:
                return open_url(address.url, framerate=rate)
            except OSError:  # the same error for a wrong rate, a missing camera and a refusal
                continue
        raise StreamdeidError("it is missing, offers no usual frame rate, or is not allowed under Privacy & Security")
    return open_url(address.url)


def waiting_packets(container: InputContainer, stall_seconds: float) -> Iterator[av.Packet]:
    """Between two frames, a macOS camera answers EAGAIN and does not wait."""
    packet_at = time.monotonic()
    while True:
        try:
            for packet in packets(container):
                yield packet
                packet_at = time.monotonic()
            return
        except BlockingIOError:
            if time.monotonic() - packet_at > stall_seconds:
                raise TimeoutError from None
            time.sleep(_POLL_SECONDS)
