"""Settings for what an output says about itself, and for the record that an audit leaves."""

from typing import Annotated

from pydantic import AfterValidator, Field

from streamdeid.settings.fields import Table
from streamdeid.settings.flags import Flag, Group
from streamdeid.settings.release import ExpandedPath

_LONGEST_TEXT = 200


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if not line or not line.isprintable():  # an unset shell variable must not mean "none"
        raise ValueError("should be printable text")
    return line


Line = Annotated[str, Field(max_length=_LONGEST_TEXT, coerce_numbers_to_str=True), AfterValidator(_one_line)]


class RecordSettings(Table):
    label: Annotated[Line | None, Flag(Group.VIDEO, "TEXT", "a caption, burnt into every frame")] = None
    keep_date: Annotated[
        bool,
        Flag(
            Group.VIDEO,
            None,
            "keep the recording's date in the metadata",
            also_in=("audit",),
            help_in={"audit": "the recording's date was kept on purpose"},
        ),
    ] = False
    case: Annotated[
        Line | None, Flag(Group.IDENTITY, "TEXT", "your case reference, for the audit's record", also_in=("audit",))
    ] = None
    audit_page: Annotated[
        ExpandedPath | None,
        Flag(
            Group.IDENTITY,
            "FILE.html",
            "where --audit writes its record (default: OUTPUT.audit.html, or in a folder's private folder)",
            names=("--html",),
        ),
    ] = None
