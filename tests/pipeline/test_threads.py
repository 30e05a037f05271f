import itertools
import threading
import time
from types import SimpleNamespace

import pytest

from streamdeid import StreamdeidError
from streamdeid.core.stage import Stage, with_look_ahead
from streamdeid.files.render import queue_length
from streamdeid.media import MAX_PIXELS
from streamdeid.pipeline.threads import QUEUE_RECORDS, run_in_threads


class Step(Stage):
    def __init__(self, name, work):
        self.name, self.work = name, work

    def __call__(self, records):
        return self.work(records)


def test_order_is_kept_and_every_stage_is_timed():
    seen = []
    times = run_in_threads(
        [
            Step("count", lambda _: range(200)),
            Step("double", lambda records: (2 * record for record, _ in with_look_ahead(records, 5))),
            Step("keep", lambda records: map(seen.append, records)),
        ]
    )
    assert seen == list(range(0, 400, 2))
    assert list(times) == ["count", "double", "keep"]


def test_a_record_is_prepared_in_the_thread_before():
    prepared = {}
    taker = Step("take", lambda records: (prepared[record] for record in records))
    taker.prepare = lambda record: prepared.update({record: threading.current_thread().name})
    run_in_threads([Step("make", lambda _: range(9)), taker])
    assert prepared == dict.fromkeys(range(9), "make")


@pytest.mark.parametrize("length", [QUEUE_RECORDS, 12])
def test_a_fast_stage_cannot_run_far_ahead(length):
    made, leads = [], []
    source = Step("make", lambda _: (made.append(i) or i for i in range(500)))
    taker = Step("take", lambda records: (leads.append(len(made) - i) for i in records))
    run_in_threads([source, taker], queue_records=length)
    assert max(leads) <= length + 2


@pytest.mark.parametrize(("pixels", "length"), [(64 * 64, 12), (640 * 360, 12), (1920 * 1080, 2), (MAX_PIXELS, 2)])
def test_only_small_frames_get_long_queues(pixels, length):
    assert queue_length(SimpleNamespace(frame_pixels=pixels)) == length


@pytest.mark.parametrize("failing", range(3))
def test_the_first_error_stops_an_endless_job_and_names_its_stage(failing):
    def stage(number):
        def work(records):
            return (1 / (number != failing or i < 20) and i for i in (records if number else itertools.count()))

        return Step(f"number {number}", work)

    before = threading.active_count()
    with pytest.raises(StreamdeidError, match=f"the number {failing} stage failed: ZeroDivisionError"):
        run_in_threads([stage(number) for number in range(3)])
    assert threading.active_count() <= before


def test_records_held_back_are_not_flushed_after_an_error():
    seen = []
    stages = [
        Step("fail", lambda _: (1 / i for i in (2, 1, 0))),
        Step("hold", lambda records: (record for record, _ in with_look_ahead(records, 5))),
        Step("keep", lambda records: map(seen.append, records)),
    ]
    with pytest.raises(StreamdeidError):
        run_in_threads(stages)
    assert seen == []


def test_an_error_wakes_a_stage_that_waits_on_the_outside_world():
    woken, inlets = threading.Event(), {}

    def one_then_silence(_):
        yield 0
        assert woken.wait(30)

    source = Step("camera", one_then_silence)
    source.interrupt = woken.set
    with pytest.raises(StreamdeidError, match="the divide stage failed"):
        run_in_threads([source, Step("divide", lambda records: (1 / i for i in records))], inlets)
    assert woken.is_set()
    assert {name: len(queue) for name, queue in inlets.items()} == {"divide": 0}


@pytest.mark.parametrize("cores", [1, 2])
def test_no_more_stages_work_in_turns_than_there_are_cores(monkeypatch, cores):
    monkeypatch.setattr("cv2.getNumberOfCPUs", lambda: cores)
    working, most, seen = [], [], []

    class Turn(Stage):
        takes_turns = True

        def __init__(self, name):
            self.name = name

        def __call__(self, records):
            for record in range(20) if self.name == "first" else records:
                working.append(self)
                time.sleep(0.001)
                most.append(len(working))
                working.remove(self)
                seen.append((self.name, record))
                yield record

    run_in_threads([Turn("first"), Turn("second"), Turn("last")])
    assert max(most) <= cores
    assert [record for name, record in seen if name == "last"] == list(range(20))
