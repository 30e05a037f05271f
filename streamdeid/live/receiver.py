"""Stay connected to a camera, and take its packets off the network as they come."""

import errno
import threading
import time

import av
from av.container import InputContainer

from streamdeid.errors import StreamdeidError
from streamdeid.live.counts import Counts
from streamdeid.live.decoder import Decoder
from streamdeid.live.inbox import Inbox
from streamdeid.live.plan import CameraPlan
from streamdeid.live.status import Status, reason_for
from streamdeid.media import MAX_PIXELS
from streamdeid.media.demuxing import LENIENT_TAGS, packets

LEAST_OPEN_SECONDS = 6.0  # a server may take some seconds to reject a wrong password
LONGEST_WITHOUT_PICTURE_SECONDS = 60.0  # while packets come: longer than any camera's key frames are apart
_PROTOCOLS = {"rtsp": "tcp,udp,rtp,tls", "mpjpeg": "http,https,httpproxy,tcp,tls"}


class Receiver:
    def __init__(self, plan: CameraPlan, inbox: Inbox, counts: Counts, stopping: threading.Event) -> None:
        self._plan, self._inbox, self._counts, self._stopping = plan, inbox, counts, stopping
        self.status = Status(f"{plan.name}: the input {plan.input}")

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                with self._open() as container:
                    self._read(container)
                problem = "the stream ended"  # as a killed server looks
            except Exception as error:
                problem = reason_for(error)
            if not self._stopping.is_set():
                self._stopping.wait(self.status.down(problem))

    def _open(self) -> InputContainer:
        address, settings = self._plan.input, self._plan.settings
        # The decoded frames tell their own size, so probing for it would only delay the first of them.
        options = {"fpsprobesize": "0", "analyzeduration": "1"}
        if address.format in _PROTOCOLS:
            options["protocol_whitelist"] = _PROTOCOLS[address.format]
        if address.format == "rtsp":
            options["rtsp_transport"] = settings.transport
            options["allowed_media_types"] = "video+audio" if settings.audio else "video"
        try:
            return av.open(
                address.url,
                "r",
                format=address.format,
                container_options=options,
                options={"max_pixels": str(MAX_PIXELS)},
                timeout=(max(LEAST_OPEN_SECONDS, settings.stall_after), settings.stall_after),
                **LENIENT_TAGS,
            )
        except av.InvalidDataError:
            wanted = "Motion JPEG" if address.format == "mpjpeg" else "video"
            raise StreamdeidError(f"it does not answer, or not with {wanted}") from None
        except av.FFmpegError as error:
            if error.errno == errno.EPROTONOSUPPORT:
                raise StreamdeidError(f"it does not offer {settings.transport}; change the transport") from None
            raise

    def _read(self, container: InputContainer) -> None:
        decoder = Decoder(container, self._plan, self._inbox, self._counts, self.status)
        thread = threading.Thread(target=decoder.run, name="decode")
        thread.start()
        try:
            video_at = time.monotonic()
            for packet in packets(container):
                now = time.monotonic()
                if self._stopping.is_set() or decoder.error:
                    break
                # The audio may go on alone. And at a time-out, FFmpeg's parser gives up its last frame, not an error.
                if now - video_at > self._plan.settings.stall_after:
                    raise TimeoutError
                if packet.stream_index == decoder.video.index:
                    video_at = now
                if now - decoder.picture_at > LONGEST_WITHOUT_PICTURE_SECONDS:
                    raise StreamdeidError("none of its frames can be decoded")
                decoder.put(packet, now)
        finally:
            decoder.end()
            thread.join()  # closing the container under the decoder would crash the process
        if decoder.error:
            raise decoder.error
