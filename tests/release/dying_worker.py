"""Apart from the tests, so that its process starts without their slow imports."""

import os
import signal
import struct


def die_halfway_through_an_answer(pipe, *_):
    pipe.recv()
    os.write(pipe.fileno(), struct.pack("!i", 1000) + bytes(500))
    os.kill(os.getpid(), signal.SIGKILL)
