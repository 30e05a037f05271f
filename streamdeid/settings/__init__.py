"""Every choice a user can make, checked once. Config files hold the same names."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from streamdeid.core.choices import FACE_DETECTORS, MODES
from streamdeid.core.wording import alternatives
from streamdeid.errors import StreamdeidError
from streamdeid.settings.fields import Count, FloatFromFile, Keyword, Number, PositiveCount, Seconds, Table
from streamdeid.settings.flags import Flag, Group
from streamdeid.settings.live import LiveSettings
from streamdeid.settings.mistakes import explain, typing_advice
from streamdeid.settings.packs import PackSettings
from streamdeid.settings.record import RecordSettings
from streamdeid.settings.release import ReleaseSettings
from streamdeid.settings.targets import TargetSettings
from streamdeid.settings.zones import Zone
from streamdeid.times import clock_and_seconds

CONFIG_VERSION = 1
_PACKAGE = Path(__file__).parents[1]
# The wheel's build copies configs/ into the package; a checkout reads it where it is.
_PRESET_FOLDER = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "configs"
PRESETS = tuple(sorted(path.stem for path in _PRESET_FOLDER.glob("*.toml")))
_DEFAULT_MODE = "synthesise"


def _modes() -> list[str]:
    return sorted(MODES.names, key=lambda name: name != _DEFAULT_MODE)


def _known_mode(value: Any) -> Any:
    if value not in _modes():
        raise ValueError(f"should be {alternatives(map(repr, _modes()))}")
    return value


class Weights(Table):
    """Weights of the loss terms. One that is not given keeps the pack's own."""

    pixel: Number | None = None
    latent: Number | None = None
    identity: Number | None = None
    stranger: Number | None = None
    surroundings: Number | None = None
    proportions: Number | None = None
    gender: Number | None = None
    age: Number | None = None
    expression: Number | None = None


class Settings(TargetSettings, PackSettings, LiveSettings, ReleaseSettings, RecordSettings):
    """docs/settings.md explains each one. A wrong name or value raises StreamdeidError."""

    similarity: Annotated[
        Number,
        Flag(
            Group.FACES,
            "0..1",
            "how much identity remains (default: {default:g}, the most private)",
            names=("--similarity", "--pp"),
        ),
    ] = Field(0.0, le=1)
    mode: Annotated[
        str,
        BeforeValidator(_known_mode),
        Keyword,
        Flag(Group.FACES, "MODE", f"how faces are hidden: {alternatives(_modes())} (default: {{default}})"),
    ] = _DEFAULT_MODE
    region: Annotated[
        Literal["face", "head"],
        Keyword,
        Flag(Group.FACES, "NAME", "face, or head: hair, ears and outline too (default: {default})"),
    ] = "face"
    zones: tuple[Zone, ...] = ()

    detector: Annotated[
        str,
        Flag(
            Group.MODELS,
            "NAME",
            f"auto (yunet, downloaded once, or else embedded), {', '.join(FACE_DETECTORS.names)} or FILE.onnx "
            "(default: {default})",
            also_in=("audit", "evaluate"),
        ),
    ] = "auto"
    sensitivity: Annotated[
        Number, Flag(Group.FACES, "0..1", "higher finds more faces, and masks more non-faces (default: {default:g})")
    ] = Field(0.5, le=1)
    look_ahead_frames: Count = Field(12, le=60)
    extend_frames: Count = Field(6, le=60)
    smallest_face_px: int = Field(24, ge=16)

    warm_start: Annotated[
        bool, Flag(Group.FACES, None, "optimise every frame from scratch (slow)", names=("--no-warm-start",))
    ] = True
    steps: PositiveCount = Field(15, le=1000)
    check_every_frames: PositiveCount = 8
    weights: Weights = Weights()
    seed: Annotated[
        Count | None,
        Flag(
            Group.FACES,
            "N",
            "draw the same strangers as another run with this seed",
            also_in=("evaluate",),
            help_in={"evaluate": "which strangers are drawn (default: 0)"},
        ),
    ] = None

    start: Annotated[
        Seconds,
        Flag(
            Group.VIDEO,
            "TIME",
            "leave out what comes before: 90, 1:30 or 1m30s from the first frame",
            also_in=("audit",),
            help_in={"audit": "where in the original a trimmed output starts"},
        ),
    ] = 0.0
    end: Annotated[
        Seconds | None,
        Flag(
            Group.VIDEO,
            "TIME",
            "leave out what comes after, or stop a camera after this long",
            also_in=("audit",),
            help_in={"audit": "where in the original it ends"},
        ),
    ] = None
    fps: Annotated[
        Number | None,
        Flag(
            Group.VIDEO,
            "N",
            "keep at most N frames a second",
            also_in=("audit",),
            help_in={"audit": "the output was thinned with this --fps"},
        ),
    ] = Field(None, ge=0.01, le=1000)
    width: Annotated[
        PositiveCount | None,
        Flag(
            Group.VIDEO,
            "N",
            "shrink the output to at most N pixels across",
            also_in=("audit",),
            help_in={"audit": "the output was shrunk with this --width"},
        ),
    ] = Field(None, ge=16)
    codec: Annotated[
        str | None,
        Flag(Group.VIDEO, "NAME", "h264 (default where it fits), hevc, vp9, av1, mjpeg or an FFmpeg encoder"),
    ] = None
    quality: Annotated[
        Count | None, Flag(Group.VIDEO, "N", "as x264's CRF: lower is better and larger (default: 18; a camera, 23)")
    ] = None
    audio: Annotated[
        bool,
        Flag(Group.VIDEO, None, "drop the sound; voices identify people too", names=("--no-audio",)),
        Flag(Group.CAMERAS, None, "keep the sound, which for a camera is dropped by default"),
    ] = True
    overwrite: Annotated[
        bool,
        Flag(
            None,
            None,
            "replace an existing output or report; never an input",
            also_in=("audit", "evaluate"),
            help_in={"audit": "replace an existing report or page", "evaluate": "start again instead of resuming"},
        ),
    ] = False

    offline: Annotated[bool, Flag(Group.MACHINE, None, "never use the network", also_in=("audit", "evaluate"))] = False
    device: Annotated[
        str,
        Keyword,
        Flag(Group.MACHINE, "NAME", "auto, cpu, cuda or cuda:N (default: {default})", also_in=("evaluate",)),
    ] = "auto"

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise StreamdeidError(explain(error, Settings, Weights)) from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.fps and self.sequence:
            raise ValueError("fps cannot go with sequence: numbered pictures have no frame rate")
        if self.end is not None and self.end <= self.start:
            start, end = map(clock_and_seconds, (self.start, self.end))
            raise ValueError(f"the end, {end}, must come after the start, {start}")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise ValueError(f"device should be auto, cpu, cuda or cuda:N, not {self.device!r}")
        return self

    @classmethod
    def load(cls, config: str | Path, **overrides: Any) -> Self:
        """Settings from a preset's name or a TOML file. `overrides` win over it."""
        name = config.strip().lower() if isinstance(config, str) else config
        path = _PRESET_FOLDER / f"{name}.toml" if name in PRESETS else Path(config)
        try:
            values = tomllib.loads(text := path.read_text(encoding="utf-8-sig"), parse_float=FloatFromFile)
            if not values:  # a failed save would otherwise drop every zone without a word
                raise StreamdeidError("the file has no settings")
            if (version := values.pop("version", CONFIG_VERSION)) not in (CONFIG_VERSION, str(CONFIG_VERSION)):
                raise StreamdeidError(f"config version {version!r} is unknown; this release reads {CONFIG_VERSION}")
            cls(**values)  # alone first, so that an error names the file only when the file is at fault
        except FileNotFoundError:
            raise StreamdeidError(f"{config}: no such config file or preset ({', '.join(PRESETS)})") from None
        except OSError as error:
            raise StreamdeidError(f"{config}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise StreamdeidError(f"{config}: not UTF-8 text; save it with the UTF-8 encoding") from None
        except tomllib.TOMLDecodeError as error:
            raise StreamdeidError(f"{config}: not valid TOML: {error}{typing_advice(text, error)}") from None
        except StreamdeidError as error:
            raise StreamdeidError(f"{config}: {error}") from None
        return cls(**values | overrides)


def as_settings(given: Settings | Mapping[str, Any] | None) -> Settings:
    """What a Python caller passed as settings."""
    if isinstance(given, Settings):
        return given
    if given is None or isinstance(given, Mapping):
        return Settings(**{str(key): value for key, value in (given or {}).items()})
    advice = "Settings.load reads a preset or a file"
    raise StreamdeidError(f"settings should be Settings or a dict, not {type(given).__name__}; {advice}")
