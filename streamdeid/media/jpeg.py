"""Close a JPEG that has no end marker. Some phones' panoramas run straight on into a video."""

import re

_MARKER = re.compile(rb"\xff+([^\x00\xd0-\xd7\xff])")  # not a stuffed byte or a restart, which lie inside a scan
_FRAME_MARKERS, _SCAN_MARKER, _END = b"\xc0\xc1\xc2", b"\xda", b"\xff\xd9"
_READ_AHEAD = bytes(16)  # the decoder asks for a little more than it uses


def without_trailer(content: bytes) -> bytes:
    """Up to where the last scan must have ended. A picture that lacks a scan is given back as it is."""
    at, missing_coefficients, scans = 2, 0, 0
    while found := _MARKER.search(content, at):
        at = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
        header = content[found.end() + 2 : at]
        if found[1] in _FRAME_MARKERS and len(header) > 5:
            missing_coefficients = 64 * header[5]
        elif found[1] == _SCAN_MARKER and len(header) > 3:
            components, (first, last, precision), scans = header[0], header[-3:], scans + 1
            if precision % 16 == 0:  # it holds their last bit
                missing_coefficients -= components * (last - first + 1)
            if missing_coefficients <= 0:
                following = _MARKER.search(content, at)
                # With an end marker, a scan that is cut short would pass as whole. Several scans need one.
                return content[: following.start() if following else None] + (_END if scans > 1 else _READ_AHEAD)
    return content
