import os
import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")

FAULTS = """
import resource
{}
def faults_over_a_frame():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    pictures = [bytearray(6 << 20) for _ in range(4)]
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
print([faults_over_a_frame() for _ in range(4)][-1])
"""
GAPS = """
import psutil, time
from streamdeid.pipeline import process
process._CORE_SECONDS_BETWEEN_TRIMS = 0
process.tune_process()
pictures = [b"x" * (6 << 20) for _ in range(10)]
full = psutil.Process().memory_info().rss
del pictures[::2]
while psutil.Process().memory_info().rss > full - (24 << 20):
    time.sleep(0.1)
"""
TUNE = "from streamdeid.pipeline.process import tune_process; tune_process()"


def faults(set_up, **variables):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    return int(subprocess.check_output([sys.executable, "-c", FAULTS.format(set_up)], env=plain | variables))


def test_the_command_reuses_a_frames_memory_but_an_import_changes_nothing_and_the_user_wins():
    tuned = faults(TUNE)
    assert faults("import streamdeid.cli.main") > 10 * tuned
    assert faults(TUNE, MALLOC_MMAP_THRESHOLD_="131072") > 10 * tuned


def test_gaps_in_the_heap_are_given_back():
    assert subprocess.run([sys.executable, "-c", GAPS], timeout=60).returncode == 0


@pytest.mark.parametrize(("given", "then"), [("SCHED_OTHER", "SCHED_BATCH"), ("SCHED_IDLE", "SCHED_IDLE")])
def test_the_command_is_scheduled_as_a_batch_job_unless_the_user_chose_otherwise(given, then):
    code = (
        f"import os; os.sched_setscheduler(0, os.{given}, os.sched_param(0)); {TUNE}; print(os.sched_getscheduler(0))"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) == getattr(os, then)
