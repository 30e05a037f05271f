"""From the inputs, the output and the settings to a checked list of cameras, before any work starts."""

import difflib
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamdeid.errors import StreamdeidError
from streamdeid.live.address import Address, is_address, is_camera, is_cameras_file, parse_address, without_passwords
from streamdeid.live.encoder import live_encoder
from streamdeid.media import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from streamdeid.settings import Settings
from streamdeid.settings.live import LiveSettings
from streamdeid.settings.release import ReleaseSettings

MOST_CAMERAS = 64
_ONLY_FOR_FILES = ("start", "keep_date", "case", "audit_page", *ReleaseSettings.model_fields)
# The other settings choose the models, which all cameras share.
_CAMERA_KEYS = {
    *("name", "input", "output", "zones", "sensitivity", "look_ahead_frames", "extend_frames", "smallest_face_px"),
    *("steps", "check_every_frames", "text_exempt_zones", "quick_people_search", "codec", "quality", "audio"),
    *(LiveSettings.model_fields.keys() - {"metrics"}),
}


@dataclass(frozen=True)
class CameraPlan:
    name: str
    input: Address
    publish: Address | None
    record: Path | None  # the folder, and how each file's name starts
    settings: Settings


class _CamerasFile(Settings):
    cameras: Any = None  # checked here, since pydantic's errors would quote the addresses


def plan_cameras(
    inputs: Sequence[str | Path], output: str | Path | None, settings: Settings
) -> tuple[Settings, list[CameraPlan]]:
    """The settings that the cameras share, and the cameras."""
    if len(inputs) != 1:
        advice = "; settings for files go after --config" if any(map(is_cameras_file, inputs)) else ""
        raise StreamdeidError(
            f"give one camera, or list several in a TOML file and give that as the only input{advice}"
        )
    source, defaults, given = inputs[0], _chosen(Settings.load("live")), _chosen(settings)
    if not is_cameras_file(source):
        shared = _shared(defaults | given)
        return shared, [_camera({"name": "camera", "input": str(source)}, output, shared)]

    if is_address(output):
        raise StreamdeidError(f"{source}: each camera needs an address of its own; give it as that camera's output")
    values = _chosen(_CamerasFile.load(Path(source)))
    tables = values.pop("cameras", None)
    shared = _shared(_merged(defaults | values, given))
    if tables is None:
        raise StreamdeidError(f"{source}: lists no [[cameras]]; a file of settings goes after --config")
    if not (tables and isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise StreamdeidError(f"{source}: write each camera under its own [[cameras]] heading, with two brackets")
    if len(tables) > MOST_CAMERAS:
        raise StreamdeidError(f"{source}: {len(tables)} cameras are over the limit of {MOST_CAMERAS}")
    cameras = []
    for number, table in enumerate(tables, 1):
        try:
            cameras.append(_camera(table, output, shared))
            _check_apart(cameras[-1], cameras[:-1])
        except StreamdeidError as error:
            raise StreamdeidError(f"{source}: camera {number}: {without_passwords(str(error))}") from None
    return shared, cameras


def _chosen(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in settings.model_fields_set}


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Zones add up, so that naming one never uncovers another."""
    both = {"zones": (*under["zones"], *over["zones"])} if "zones" in under and "zones" in over else {}
    return under | over | both


def _shared(values: dict[str, Any]) -> Settings:
    settings, untouched = Settings(**values), Settings()
    for name in _ONLY_FOR_FILES:
        if getattr(settings, name) != getattr(untouched, name):
            raise StreamdeidError(f"{name} (--{name.replace('_', '-')}) is only for files, not for a camera")
    return settings


def _camera(table: dict[str, Any], default_output: str | Path | None, shared: Settings) -> CameraPlan:
    for key in sorted(table.keys() - _CAMERA_KEYS):
        if key in Settings.model_fields:
            raise StreamdeidError(f"{key!r} is shared by all cameras; move it above the first [[cameras]]")
        close = difflib.get_close_matches(key.lower(), _CAMERA_KEYS, n=1)
        raise StreamdeidError(f"unknown key {key!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
    own = dict(table)
    name, source, output = _name(own.pop("name", None)), own.pop("input", None), own.pop("output", default_output)
    if not isinstance(source, str | int) or not isinstance(output, str | Path | None):
        raise StreamdeidError("it needs an input, and its input and output are each one text in quotes")
    if not is_camera(str(source)):
        raise StreamdeidError("the input should be an rtsp:// or http:// address or a device; a file cannot be relayed")
    settings = Settings(**_merged(_chosen(shared), _chosen(Settings(**own))))
    live_encoder(settings)
    address = parse_address(str(source), "the camera's address")
    publish, record = _outputs(name, output, settings)
    if not publish and not record:
        raise StreamdeidError(f"{address}: a camera needs an output: an rtsp:// address, or a folder for recordings")
    if publish and publish.url == address.url:
        raise StreamdeidError(f"{address}: this is the input, and cannot be the output too")
    return CameraPlan(name, address, publish, record, settings)


def _name(typed: Any) -> str:
    """It goes into file names. Accents and vowel signs count as letters, however they were typed."""
    name = unicodedata.normalize("NFC", typed).strip() if isinstance(typed, str) else ""
    unmarked = "".join("a" if unicodedata.category(character)[0] == "M" else character for character in name)
    if not re.fullmatch(r"\w[\w .-]{0,49}", unmarked):
        raise StreamdeidError("it needs a name of up to 50 letters, digits, spaces, dots or dashes")
    return name


def _outputs(name: str, output: str | Path | None, settings: Settings) -> tuple[Address | None, Path | None]:
    publish, folder = None, settings.record
    if is_address(output):
        if (publish := parse_address(str(output), "the output's address")).format != "rtsp":
            raise StreamdeidError("the output's address should start with rtsp://")
    elif output and folder:
        raise StreamdeidError("the output and record both name a folder; give one of them")
    elif output:
        folder = str(output)
    if not folder:
        if settings.retain or settings.retain_gb:
            raise StreamdeidError("there is a limit for recordings, but no folder to record in; set record")
        return publish, None
    if is_address(folder):
        raise StreamdeidError("record takes a folder; give an address as the output")
    path = Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's raises for an unknown user)
    if path.suffix.lower() == ".mp4":
        return publish, path.with_suffix("")
    if path.suffix.lower() in VIDEO_SUFFIXES | PICTURE_SUFFIXES:
        raise StreamdeidError(f"{path}: a camera is recorded as MP4; give a folder, or FOLDER/NAME.mp4")
    return publish, path / name


def _check_apart(camera: CameraPlan, others: list[CameraPlan]) -> None:
    for other in others:
        if camera.name.casefold() == other.name.casefold():
            raise StreamdeidError(f"two cameras are named {camera.name!r}")
        if camera.publish and other.publish and camera.publish.url == other.publish.url:
            raise StreamdeidError(f"{other.name!r} has the same output")
        if camera.record and other.record and camera.record.resolve() == other.record.resolve():
            raise StreamdeidError(f"{other.name!r} records to the same files")
