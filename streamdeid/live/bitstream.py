"""What an H.264 or H.265 stream says of its frames, and FFmpeg keeps to itself."""

from collections.abc import Iterator

_HEVC_PREFIX_SEI, _RECOVERY_POINT = 39, 6
_H264_SLICE, _H264_IDR, _H264_SPS = 1, 5, 7
_H264_INTRA_SLICE_TYPES = (2, 7)
_H264_PROFILES_WITHOUT_CHROMA_FORMAT = (66, 77, 88)
_HEADER_BYTES = 1024  # more than a parameter set or a camera's SEI takes


def _units(data: bytes) -> Iterator[bytes]:
    """The start of each NAL unit in Annex B data, without the bytes that keep start codes out of it."""
    return (unit[:_HEADER_BYTES].replace(b"\0\0\3", b"\0\0") for unit in data.split(b"\0\0\1")[1:] if unit)


def has_hevc_recovery_point(data: bytes) -> bool:
    """Whether a gradual refresh starts here. For H.264, FFmpeg calls such a packet a key frame."""
    for unit in (unit for unit in _units(data) if unit[0] >> 1 == _HEVC_PREFIX_SEI):
        messages = unit[2:]
        while len(messages) > 2 and 0xFF not in messages[:2]:  # each is a type, a size and that many bytes
            if messages[0] == _RECOVERY_POINT:
                return True
            messages = messages[2 + messages[1] :]
    return False


class _Bits:
    """Raises ValueError past the end."""

    def __init__(self, data: bytes) -> None:
        self._bits = "".join(f"{byte:08b}" for byte in data)

    def fixed(self, count: int) -> int:
        taken, self._bits = self._bits[:count], self._bits[count:]
        return int(taken, 2)

    def golomb(self) -> int:
        return self.fixed(2 * self._bits.index("1") + 1) - 1


def has_predicted_h264_slice(data: bytes) -> bool:
    """Whether any part of the picture depends on an earlier one."""
    for header in (_Bits(unit[1:16]) for unit in _units(data) if unit[0] & 0x1F == _H264_SLICE):
        try:
            header.golomb()  # first_mb_in_slice
            if header.golomb() not in _H264_INTRA_SLICE_TYPES:
                return True
        except ValueError:
            return True
    return False


class H264Numbering:
    """Notices a lost reference frame, which FFmpeg replaces with the one before and does not call damage."""

    def __init__(self, parameter_sets: bytes) -> None:
        self._number_bits: int | None = None  # None while a gap would say nothing
        self._last: int | None = None
        self.follows(parameter_sets)

    def follows(self, data: bytes) -> bool:
        """Whether no reference frame is missing between the last packet and this one."""
        try:
            for unit in _units(data):
                if (kind := unit[0] & 0x1F) == _H264_SPS:
                    self._number_bits = _frame_number_bits(_Bits(unit[1:]))
                elif kind in (_H264_SLICE, _H264_IDR) and self._number_bits:
                    return self._is_next(unit, self._number_bits)
        except ValueError:
            pass  # a broken header is the decoder's to report
        return True

    def _is_next(self, unit: bytes, number_bits: int) -> bool:
        header = _Bits(unit[1:24])
        for _ in ("first_mb_in_slice", "slice_type", "pic_parameter_set_id"):
            header.golomb()
        number, last, count = header.fixed(number_bits), self._last, 2**number_bits
        is_reference = unit[0] >> 5 > 0
        self._last = number if is_reference else (number - 1) % count
        return last is None or unit[0] & 0x1F == _H264_IDR or (number - last) % count <= 1


def _frame_number_bits(sps: _Bits) -> int | None:
    """By ITU-T H.264, 7.3.2.1.1. None if the stream may skip numbers, or uses parts that cameras do not."""
    profile = sps.fixed(24) >> 16
    sps.golomb()  # seq_parameter_set_id
    if profile not in _H264_PROFILES_WITHOUT_CHROMA_FORMAT:
        if sps.golomb() == 3 and sps.fixed(1):  # separate colour planes
            return None
        sps.golomb(), sps.golomb(), sps.fixed(1)  # bit depths, transform bypass
        if sps.fixed(1):  # scaling matrices
            return None
    number_bits = sps.golomb() + 4
    if (order_type := sps.golomb()) == 1:
        return None
    if order_type == 0:
        sps.golomb()  # log2_max_pic_order_cnt_lsb_minus4
    sps.golomb()  # max_num_ref_frames
    may_skip = sps.fixed(1)
    return None if may_skip or number_bits > 16 else number_bits
