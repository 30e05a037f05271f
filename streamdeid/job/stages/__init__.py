"""The way a frame goes: decode, detect and track, align and invert, optimise, blend, encode."""

from streamdeid.job.stages.align import AlignAndInvert
from streamdeid.job.stages.blend import Blend
from streamdeid.job.stages.decode import Decode
from streamdeid.job.stages.detect import DetectAndTrack
from streamdeid.job.stages.encode import Encode
from streamdeid.job.stages.optimise import Optimise

__all__ = ["AlignAndInvert", "Blend", "Decode", "DetectAndTrack", "Encode", "Optimise"]
