"""Every choice a user can make, checked once. Config files hold the same names."""

import datetime
import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from streamdeid.errors import StreamdeidError

CONFIG_VERSION = 1
PRESETS = ("surveillance", "live", "dataset", "paper")
_PACKAGE = Path(__file__).parent
# The wheel's build copies configs/ into the package; a checkout reads it where it is.
_PRESET_FOLDER = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "configs"


def _seconds(value: Any) -> Any:
    if isinstance(value, datetime.time):  # TOML reads an unquoted 00:01:30 as a time of day
        value = value.isoformat()
    if not isinstance(value, str):
        return value
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)s?", text := value.strip()):
        raise ValueError("should be seconds, MM:SS or HH:MM:SS, such as 90 or 1:30.5")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.rstrip("s").split(":"))))


def _length(value: Any) -> str:
    if not re.fullmatch(r"\d+|\d+(\.\d+)? ?%", text := str(value).strip()):
        raise ValueError('should be whole pixels, such as 120, or a share of the frame, such as "12.5%"')
    return text


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):  # true would be taken for 1, which as a similarity hides nobody
        raise ValueError("should be a number")
    return value


def _keyword(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Seconds = Annotated[float, BeforeValidator(_seconds), BeforeValidator(_not_a_switch), Field(ge=0)]
Length = Annotated[str, BeforeValidator(_length)]
Number = Annotated[float, BeforeValidator(_not_a_switch), Field(ge=0)]
Count = Annotated[int, BeforeValidator(_not_a_switch), Field(ge=0)]
PositiveCount = Annotated[int, BeforeValidator(_not_a_switch), Field(ge=1)]
Keyword = BeforeValidator(_keyword)


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Zone(_Table):
    """A rectangle that is always painted over, measured from the top left of the upright picture."""

    x: Length
    y: Length
    width: Length
    height: Length


class Weights(_Table):
    """Weights of the loss terms. One that is not given keeps the pack's own."""

    pixel: Number | None = None
    latent: Number | None = None
    identity: Number | None = None
    gender: Number | None = None
    expression: Number | None = None


class Settings(_Table):
    """docs/settings.md explains each one. A wrong name or value raises StreamdeidError."""

    similarity: Number = Field(0.0, le=1)
    pack: Annotated[Literal["compact"], Keyword] = "compact"
    mode: Annotated[Literal["synthesise", "blur", "mosaic", "solid"], Keyword] = "synthesise"
    region: Annotated[Literal["face"], Keyword] = "face"
    zones: tuple[Zone, ...] = ()

    detector: str = "auto"
    sensitivity: Number = Field(0.5, le=1)
    look_ahead_frames: Count = Field(12, le=60)
    extend_frames: Count = Field(6, le=60)
    smallest_face_px: int = Field(32, ge=16)

    warm_start: bool = True
    steps: PositiveCount = Field(15, le=1000)
    check_every_frames: PositiveCount = 4
    weights: Weights = Weights()
    seed: Count | None = None

    start: Seconds = 0.0
    end: Seconds | None = None
    codec: str | None = None
    quality: Count | None = None
    audio: bool = True
    overwrite: bool = False

    offline: bool = False
    device: Annotated[str, Keyword] = "auto"

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise StreamdeidError(_explain(error)) from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"end ({self.end:g} s) must come after start ({self.start:g} s)")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise ValueError(f"device should be auto, cpu, cuda or cuda:N, not {self.device!r}")
        return self

    @classmethod
    def load(cls, config: str | Path, **overrides: Any) -> Self:
        """Settings from a preset's name or a TOML file. `overrides` win over it."""
        name = _keyword(config)
        path = _PRESET_FOLDER / f"{name}.toml" if name in PRESETS else Path(config)
        try:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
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
            raise StreamdeidError(f"{config}: not valid TOML: {error}") from None
        except StreamdeidError as error:
            raise StreamdeidError(f"{config}: {error}") from None
        return cls(**values | overrides)


def _explain(error: ValidationError) -> str:
    # A misspelt key also makes the right one missing, so it goes first.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = problem["loc"]
    name = ".".join(str(part + 1 if isinstance(part, int) else part) for part in place)
    reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if problem["type"] == "extra_forbidden":
        if len(place) > 1 and place[-1] in Settings.model_fields:
            return f"{place[-1]!r} stands under [{place[0]}]; move it above the first table"
        table: type[_Table] = Settings if len(place) == 1 else Zone if place[0] == "zones" else Weights
        close = difflib.get_close_matches(str(place[-1]).lower(), table.model_fields, n=1)
        return f"unknown setting {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    if problem["type"] == "missing":
        return f"{name} is missing"
    if problem["type"] == "tuple_type":
        return f"write each zone under its own [[{name}]] heading, with two brackets"
    return f"{name} {reason}, not {problem['input']!r}" if place else reason
