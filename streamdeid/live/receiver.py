"""Stay connected to a camera, and take its packets off the network as they come."""

import errno
import logging
import threading
import time
import warnings

import av
from av.container import InputContainer

from streamdeid.errors import StreamdeidError
from streamdeid.live.certificates import tls_options
from streamdeid.live.counts import Counts
from streamdeid.live.decoder import Decoder
from streamdeid.live.devices import open_device, waiting_packets
from streamdeid.live.digest import digest_problem
from streamdeid.live.inbox import HUNG_SECONDS, Inbox
from streamdeid.live.logins import Answer, Login
from streamdeid.live.plan import CameraPlan
from streamdeid.live.status import WRONG_PASSWORD, Status, reason_for
from streamdeid.media import MAX_PIXELS
from streamdeid.media.demuxing import LENIENT_TAGS

LEAST_OPEN_SECONDS = 6.0  # a server may take some seconds to reject a wrong password
LONGEST_WITHOUT_PICTURE_SECONDS = 60.0  # while packets come: longer than any camera's key frames are apart
_PROTOCOLS = {"rtsp": "tcp,udp,rtp,tls", "mpjpeg": "http,https,httpproxy,tcp,tls"}
log = logging.getLogger(__name__)
# An http:// camera is given these options in case it redirects, and PyAV 19 warns when it does not.
warnings.filterwarnings("ignore", ".*did not use these options.*tls_verify", module=__name__)


class Receiver:
    def __init__(self, plan: CameraPlan, login: Login, inbox: Inbox, counts: Counts, stopping: threading.Event) -> None:
        self._plan, self._login, self._inbox, self._counts, self._stopping = plan, login, inbox, counts, stopping
        self._open_seconds = max(LEAST_OPEN_SECONDS, plan.settings.stall_after)
        self._was_refused = False
        self.status = Status(f"{plan.name}: the input {plan.input}")

    def run(self) -> None:
        while self._wait_for_a_try():
            try:
                with self._log_in() as container:
                    self._read(container)
                problem = "the stream ended"  # as a killed server looks
            except Exception as error:
                problem = reason_for(error)
            if not self._stopping.is_set():
                pause_seconds = self.status.down(problem)
                self._stopping.wait(0 if problem == WRONG_PASSWORD else pause_seconds)  # the login has its own pauses

    def _wait_for_a_try(self) -> bool:
        """False when the relay is stopping."""
        has_warned = False
        while not self._stopping.is_set():
            if self._login.begin(was_refused=self._was_refused):
                return True
            if (minutes := self._login.seconds_to_wait / 60) and not has_warned:
                self.status.down(WRONG_PASSWORD)
                advice = "since cameras lock out an address that keeps trying; a reload tries at once"
                log.warning("%s: the next try is in %.0f min, %s", self._plan.name, minutes, advice)
                has_warned = True
            self._stopping.wait(0.1)
        return False

    def _log_in(self) -> InputContainer:
        address, answer = self._plan.input, Answer.NONE
        try:
            container = self._open() if address.format in _PROTOCOLS else open_device(address, self._open_url)
        except Exception as error:
            if reason_for(error) == WRONG_PASSWORD:
                if problem := digest_problem(address, self._plan.settings.trust_certificate, self._open_seconds):
                    raise StreamdeidError(problem) from None
                answer, self._was_refused = Answer.REFUSED, True
            raise
        else:
            answer, self._was_refused = Answer.ACCEPTED, False
            return container
        finally:
            self._login.end(answer)

    def _open(self) -> InputContainer:
        address, settings = self._plan.input, self._plan.settings
        options = tls_options(address, settings.trust_certificate, self._open_seconds)
        if address.format == "rtsp":
            options["rtsp_transport"] = settings.transport
            options["allowed_media_types"] = "video+audio" if settings.audio else "video"
        return self._open_url(address.url, protocol_whitelist=_PROTOCOLS[address.format], **options)

    def _open_url(self, url: str, **options: str) -> InputContainer:
        address, settings = self._plan.input, self._plan.settings
        try:
            return av.open(
                url,
                "r",
                format=address.format,
                # The decoded frames tell their own size, so probing for it would only delay the first of them.
                container_options={"fpsprobesize": "0", "analyzeduration": "1"} | options,
                options={"max_pixels": str(MAX_PIXELS)},
                timeout=(self._open_seconds, settings.stall_after),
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
            for packet in waiting_packets(container, self._plan.settings.stall_after):
                now = time.monotonic()
                if self._stopping.is_set() or decoder.error:
                    break
                # The audio may go on alone. And at a time-out, FFmpeg's parser gives up its last frame, not an error.
                if now - video_at > self._plan.settings.stall_after:
                    raise TimeoutError
                if packet.stream_index == decoder.video.index:
                    video_at = now
                if now - decoder.picture_at > LONGEST_WITHOUT_PICTURE_SECONDS:
                    raise StreamdeidError("none of its frames decodes whole; if it has intra refresh, turn that off")
                decoder.put(packet, now)
        finally:
            decoder.end()
            thread.join(HUNG_SECONDS)
            if thread.is_alive():
                self.status.stop_for_good("the decoder has hung")
            thread.join()  # closing the container under the decoder would crash the process
        if decoder.error:
            raise decoder.error
