"""Settings for whole archives, and for corrections."""

import os
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from streamdeid.settings.fields import Number, PathText, PositiveCount, Table
from streamdeid.settings.flags import Flag, Group
from streamdeid.settings.stretches import Stretches


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


ExpandedPath = Annotated[PathText, AfterValidator(os.path.expanduser)]


class ReleaseSettings(Table):
    jobs: Annotated[
        PositiveCount | None,
        Flag(Group.ARCHIVES, "N", "work in N processes, on several files or on the parts of a long video"),
    ] = Field(None, le=1024)
    ray: Annotated[
        str | None,
        Flag(
            Group.ARCHIVES,
            "ADDRESS",
            "work on a Ray cluster (default: a new, local one)",
            argparse={"nargs": "?", "const": "local"},
        ),
    ] = Field(None, min_length=1)
    private: Annotated[
        ExpandedPath | None,
        Flag(Group.ARCHIVES, "FOLDER", "for the journal, the key and held files (default: OUTPUT.private)"),
    ] = None
    neutral_names: Annotated[
        bool, Flag(Group.ARCHIVES, None, "number the outputs; the key goes into the private folder")
    ] = False
    sequence: Annotated[
        bool, Flag(Group.ARCHIVES, None, "take numbered pictures for the frames of one video; their names are kept")
    ] = False

    audit: Annotated[bool, Flag(Group.IDENTITY, None, "check each output, and hold back those that fail")] = False
    coverage_only: Annotated[
        bool,
        Flag(
            Group.IDENTITY,
            None,
            "let --audit go without a recogniser, and not check identity",
            also_in=("audit",),
            help_in={"audit": "check untouched faces and metadata, and not identity"},
        ),
    ] = False
    recogniser: Annotated[
        str,
        Flag(
            Group.IDENTITY,
            "NAME",
            "sface (from Hugging Face), arcface, or FILE.onnx for 112 px RGB in [-1, 1] on the ArcFace template "
            "(default: {default})",
            also_in=("audit", "evaluate"),
        ),
    ] = "sface"
    match_cosine: Annotated[
        Number | None,
        Flag(
            Group.IDENTITY,
            "0..1",
            "the recogniser's threshold for one pair of faces (default: 0.363, which is sface's)",
            also_in=("audit",),
        ),
    ] = Field(None, gt=0, lt=1)
    keep: Annotated[
        tuple[ExpandedPath, ...],
        BeforeValidator(_as_list),
        Flag(
            Group.IDENTITY,
            "PHOTO",
            "leave the person in each photo as they are; give it after the inputs",
            also_in=("audit",),
            help_in={"audit": "the person in each photo was kept on purpose; give it after the two files"},
            argparse={"nargs": "+", "action": "extend"},
        ),
    ] = ()
    pseudonyms: Annotated[
        ExpandedPath | None,
        Flag(Group.IDENTITY, "FILE", "give each person one stranger across files; FILE is biometric data"),
    ] = None

    mute: Annotated[
        Stretches,
        Flag(
            Group.VIDEO,
            "START-END",
            "silence these stretches of the sound, as in 1:30-1:45; give it after the inputs",
            argparse={"nargs": "+", "action": "extend"},
        ),
    ] = ()
    save_signals: Annotated[
        ExpandedPath | None,
        Flag(Group.FACES, "FILE.csv", "write each face's head pose, gaze and expression, by track and frame"),
    ] = None
    save_tracks: Annotated[
        ExpandedPath | None, Flag(Group.CORRECTIONS, "PATH", "write every track, for `streamdeid review` or an editor")
    ] = None
    tracks: Annotated[
        ExpandedPath | None,
        Flag(
            Group.CORRECTIONS,
            "PATH",
            "render from edited tracks; give the first run's other flags too",
            also_in=("audit",),
            help_in={"audit": "the tracks that made the output: what they keep is not counted"},
            once="put all of a video's corrections in one file",
        ),
    ] = None
