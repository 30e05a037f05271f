"""One camera's relay: its threads, and its stages, which start afresh after any break."""

import itertools
import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace

import scipy.optimize  # noqa: F401 (the tracker would import it when two regions first meet, and stall for 0.4 s)

from streamdeid.live.address import Address
from streamdeid.live.counts import Counts
from streamdeid.live.encoder import Encoder
from streamdeid.live.inbox import Feed, Inbox, Load
from streamdeid.live.logins import Login
from streamdeid.live.output import Output
from streamdeid.live.plan import CameraPlan
from streamdeid.live.publisher import Publisher
from streamdeid.live.receiver import Receiver
from streamdeid.live.recorder import Recorder
from streamdeid.live.stages import Admit, Send, Shed
from streamdeid.live.status import Status, reason_for
from streamdeid.pipeline.models import Models
from streamdeid.replacers.replacer import Video

CAUGHT_UP_SECONDS = 30.0
log = logging.getLogger(__name__)


class Camera:
    def __init__(
        self, plan: CameraPlan, models: Models, login: Login, outputs: Mapping[str, Output] | None = None
    ) -> None:
        """`outputs` take the place of the plan's."""
        self.plan, self._models, self.counts = plan, models, Counts()
        self._stopping = threading.Event()
        self.inbox = Inbox(plan.settings.max_wait, self.counts)
        self._receiver = Receiver(plan, login, self.inbox, self.counts, self._stopping)
        self._processing = Status(f"{plan.name}: anonymising", longest_pause_seconds=30.0)
        self.outputs = outputs or {
            part: Publisher(plan.name, place, plan.settings)
            if isinstance(place, Address)
            else Recorder(plan.name, place, plan.settings, plan.shared_name(place))
            for part, place in plan.outputs.items()
        }
        self.parts = {"input": self._receiver.status, "processing": self._processing}
        self.parts |= {part: output.status for part, output in self.outputs.items()}
        self.counts.queues.update({"admit": self.inbox, **self.outputs})
        self.receiving = self._thread("receive", self._receiver.run, self._receiver.status)
        self.working = self._thread("work", self._work, self._processing)
        self.writing = [self._thread(part, output.run, output.status) for part, output in self.outputs.items()]
        self._is_behind = False
        self.feeds_ended = 0
        self._warned_of: set[str] = set()

    @property
    def is_healthy(self) -> bool:
        return all(status.is_up for status in self.parts.values()) and self.counts.frames_per_second > 0

    @property
    def is_hung(self) -> bool:
        """Whether only a new start can help. A camera, server or disk that is down does not count."""
        return self.inbox.is_stuck or any(status.has_stopped_for_good for status in self.parts.values())

    @property
    def problems(self) -> dict[str, str]:
        stuck = {"processing": "it has hung"} if self.inbox.is_stuck else {}
        return {name: status.problem for name, status in self.parts.items() if status.problem} | stuck

    @property
    def threads(self) -> list[threading.Thread]:
        """Each outlives the threads that it starts."""
        return [*self.writing, self.working, self.receiving]

    def runs(self, plan: CameraPlan) -> bool:
        return self.plan.is_like(plan) and not self.is_hung

    def start(self) -> None:
        for thread in self.threads:
            thread.start()

    def stop_taking_frames(self) -> None:
        self._stopping.set()
        self.inbox.close()

    def _thread(self, role: str, work: Callable[[], None], status: Status) -> threading.Thread:
        def watched() -> None:
            try:
                work()
            except Exception as error:
                log.debug("the %s thread failed", role, exc_info=True)
                status.stop_for_good(reason_for(error))

        # A daemon, so that one stuck on a dead camera or disk cannot keep the process from ending.
        return threading.Thread(target=watched, name=f"{self.plan.name} {role}", daemon=True)

    def _work(self) -> None:
        for number in itertools.count():
            if (feed := self.inbox.next_feed()) is None:
                return
            pause_seconds = 0.0
            try:
                self._anonymise(feed, f"{self.plan.name} {number}")
            except Exception as error:  # the frames inside are lost, and none of them was sent
                self.inbox.stop_serving()
                pause_seconds = self._processing.down(reason_for(error))
            for output in self.outputs.values():
                output.end_feed()
            self.feeds_ended += 1
            self._stopping.wait(pause_seconds)

    def _anonymise(self, feed: Feed, name: str) -> None:
        settings, counts = self.plan.settings, self.counts
        chain = self._models.chain(Video(settings, counts.tally, name, is_live=True))
        admit = Admit(self.inbox, held_frames=settings.look_ahead_frames)
        send = Send(self.inbox, Encoder(feed, settings), list(self.outputs.values()), self._sent)
        replace(chain, decide=[Shed(self.inbox, counts)]).in_threads(admit, send, queues=counts.queues)

    def _sent(self, arrived_at: float) -> None:
        self.counts.count_sent(arrived_at)
        self._processing.up()
        is_behind = self.inbox.load(CAUGHT_UP_SECONDS) >= Load.MASKING
        if is_behind and not self._is_behind:
            log.warning("%s: the machine is behind: masking faces, and dropping frames if need be", self.plan.name)
        elif self._is_behind and not is_behind:
            log.info("%s: the machine has caught up", self.plan.name)
        self._is_behind = is_behind
        for warning in set(self.counts.tally.warnings) - self._warned_of:
            log.warning("%s: %s", self.plan.name, warning)
            self._warned_of.add(warning)
