"""Which of the things that a file holds beside its pictures can give a person away."""

from collections.abc import Sequence

# These describe colour and projection. A kind that is not listed counts.
_HARMLESS = {
    "colour profile",
    "transparency",
    "HDR mastering metadata",
    "HDR10+ metadata",
    "Dolby Vision metadata",
    "360-degree projection",
}
# A place, or pictures that the audit does not look into.
_NEVER_SAFE = {
    "GPS location",
    "EXIF thumbnail",
    "extra pictures in the file",
    "motion photo video",
    "cover art",
    "extra video stream",
}


def surviving_metadata(
    original_kinds: Sequence[str], anonymised_kinds: Sequence[str], *, keeps_date: bool = False
) -> list[str]:
    """Tools add tags of their own, so most kinds count only if the original has them too."""
    allowed = _HARMLESS | ({"recording date"} if keeps_date else set())
    kinds = (kind for kind in anonymised_kinds if kind not in allowed)
    return [kind for kind in kinds if kind in _NEVER_SAFE or kind in original_kinds]
