"""Why a region was masked and not replaced."""

from enum import StrEnum


class MaskReason(StrEnum):
    """The values appear in reports."""

    REQUESTED = "requested"
    TOO_SMALL = "too_small"
    TOO_TURNED = "too_turned"
    HIDDEN = "hidden"
    TOO_SIMILAR = "too_similar"
    OVERLOADED = "overloaded"
    STARTING = "starting"  # on a camera, while its stranger is being made
    FAILED = "failed"
