"""From the inputs, the output and the settings to a checked list of cameras, before any work starts."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from streamdeid.core.wording import listing
from streamdeid.errors import StreamdeidError
from streamdeid.live.address import Address, is_address, is_camera, is_cameras_file, parse_address, without_passwords
from streamdeid.live.certificates import trusting
from streamdeid.live.destinations import identity_of, plan_outputs
from streamdeid.live.encoder import live_encoder
from streamdeid.live.unnamed import UNNAMED, SharedName
from streamdeid.settings import Settings
from streamdeid.settings.live import LiveSettings
from streamdeid.settings.release import ReleaseSettings
from streamdeid.settings.zones import Zone

MOST_CAMERAS, MOST_OUTPUTS = 64, 8
LEAST_FPS = 0.5  # below it, servers hang up and the health check fails between two frames
_ONLY_FOR_FILES = ("start", "keep_date", "case", "audit_page", *ReleaseSettings.model_fields)
_CHOOSE_MODELS = {"mode", "region", "hide"}
_OF_THE_PROCESS = {"metrics", "end", "overwrite"}
# The other settings choose models too, or have no meaning for one camera.
_CAMERA_KEYS = {
    *("name", "input", "output", "zones", "sensitivity", "look_ahead_frames", "extend_frames", "smallest_face_px"),
    *("steps", "check_every_frames", "text_exempt_zones", "quick_people_search", "codec", "quality", "audio"),
    *("fps", "width", *_CHOOSE_MODELS),
    *(LiveSettings.model_fields.keys() - _OF_THE_PROCESS),
}


@dataclass(frozen=True)
class CameraPlan:
    name: str
    input: Address
    # By part: publish, publish_2, record and so on. A path is the folder, and how each file's name starts.
    outputs: dict[str, Address | Path]
    settings: Settings
    is_unnamed: bool = False

    def shared_name(self, stem: Path) -> SharedName | None:
        """None where the user chose the recordings' name."""
        return SharedName(stem, self.input) if self.is_unnamed and stem.name == UNNAMED else None

    @property
    def folders(self) -> list[Path]:
        return [place.parent for place in self.outputs.values() if isinstance(place, Path)]

    @property
    def shown_outputs(self) -> dict[str, str]:
        return {part: str(place.parent if isinstance(place, Path) else place) for part, place in self.outputs.items()}

    @property
    def certificate_warning(self) -> str | None:
        places = self.input, *self.outputs.values()
        encrypted = [str(place) for place in places if isinstance(place, Address) and place.is_encrypted]
        if not encrypted or self.settings.trust_certificate:
            return None
        advice = "set trust_certificate (--trust-certificate) to its PEM file, or to any to skip the check on purpose"
        return f"{self.name}: the certificate of {listing(encrypted)} is not checked; {advice}"

    def is_like(self, other: "CameraPlan") -> bool:
        ours, theirs = (plan.settings.model_dump(exclude=_OF_THE_PROCESS) for plan in (self, other))
        return (self.name, self.input, self.outputs, ours) == (other.name, other.input, other.outputs, theirs)


def models_key(settings: Settings) -> str:
    """Equal for cameras that can share their models."""
    return settings.model_dump_json(exclude=(_CAMERA_KEYS - _CHOOSE_MODELS) | _OF_THE_PROCESS)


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
        camera = _camera({"name": UNNAMED, "input": str(source)}, output, shared)
        return shared, [replace(camera, is_unnamed=True)]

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
    if all(any(zone.invert for zone in values.get("zones", ())) for values in (under, over)):
        raise StreamdeidError("inverted zones are given in two places, where one would uncover what the other hides")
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
    _check_zone_tables(table)
    own = dict(table)
    name, source, output = _name(own.pop("name", None)), own.pop("input", None), own.pop("output", default_output)
    if not isinstance(source, str | int):
        raise StreamdeidError("it needs an input, which is one text in quotes")
    places = output if isinstance(output, list) else [output] if output else []
    if len(places) > MOST_OUTPUTS or not all(isinstance(place, str | Path) and str(place).strip() for place in places):
        raise StreamdeidError(f"its output is a text in quotes, or a list of up to {MOST_OUTPUTS} of them")
    if not is_camera(str(source)):
        raise StreamdeidError("the input should be an rtsp:// or http:// address or a device; a file cannot be relayed")
    settings = Settings(**_merged(_chosen(shared), _chosen(Settings(**own))))
    live_encoder(settings)
    if settings.fps and settings.fps < LEAST_FPS:
        raise StreamdeidError(f"fps for a camera should be at least {LEAST_FPS:g}, not {settings.fps:g}")
    trusting(settings.trust_certificate)
    address = parse_address(str(source), "the camera's address")
    if not (outputs := plan_outputs(name, places, settings)):
        raise StreamdeidError(f"{address}: a camera needs an output: an rtsp:// address, or a folder for recordings")
    if address.url in map(identity_of, outputs.values()):
        raise StreamdeidError(f"{address}: this is the input, and cannot be the output too")
    return CameraPlan(name, address, outputs, settings)


def _check_zone_tables(camera: dict[str, Any]) -> None:
    """The advice for a plain config would move these to the top of the file, where they apply to every camera."""
    for key in camera.keys() & {"zones", "text_exempt_zones"}:
        if not (isinstance(zones := camera[key], list) and all(isinstance(zone, dict) for zone in zones)):
            raise StreamdeidError(f"write each zone under its own [[cameras.{key}]] heading, with two brackets")
        for stray in sorted((_CAMERA_KEYS - Zone.model_fields.keys()) & set().union(*zones)):
            raise StreamdeidError(f"a zone has no {stray!r}; if it is the camera's, move it above [[cameras.{key}]]")


def _name(typed: Any) -> str:
    """It goes into file names. Accents and vowel signs count as letters, however they were typed."""
    name = unicodedata.normalize("NFC", typed).strip() if isinstance(typed, str) else ""
    unmarked = "".join("a" if unicodedata.category(character)[0] == "M" else character for character in name)
    if not re.fullmatch(r"\w[\w .-]{0,49}", unmarked):
        raise StreamdeidError("it needs a name of up to 50 letters, digits, spaces, dots or dashes")
    return name


def _check_apart(camera: CameraPlan, others: list[CameraPlan]) -> None:
    for other in others:
        if camera.name.casefold() == other.name.casefold():
            raise StreamdeidError(f"two cameras are named {camera.name!r}")
        for shared in set(map(identity_of, camera.outputs.values())) & set(map(identity_of, other.outputs.values())):
            clash = "records to the same files" if isinstance(shared, Path) else "has the same output"
            raise StreamdeidError(f"{other.name!r} {clash}")
