"""One call for files and for cameras."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from streamdeid.errors import StreamdeidError
from streamdeid.live.address import is_live
from streamdeid.settings import Settings, as_settings


def anonymise(
    source: str | Path | int | Iterable[str | Path],
    output: str | Path | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
    *,
    report: str | Path | None = None,
    progress: bool = False,
    stop: threading.Event | None = None,
) -> dict[str, Any]:
    """Anonymise a video, a picture, a folder, a pattern or several, or relay a camera, and return the report.

    Raises StreamdeidError, leaving no output, if the job cannot be done. In a folder or a list, a bad file does not
    stop the rest: it has no output, and its entry in the report's `files` has an `error`. An output folder gets a
    manifest, and a second call for it does only what remains.

    A camera is an address, a device's index or path, or a TOML file of cameras. It is relayed until `stop` is set,
    `settings.end` has passed, or Ctrl-C.
    """
    settings = as_settings(settings)
    if isinstance(source, int):
        source = f"/dev/video{source}" if Path(str(source)).exists() else str(source)
    inputs = _listed(source)
    # Each side is imported only when it is wanted, since both are slow to load.
    if is_live(inputs, output):
        from streamdeid.live.relay import relay

        return relay(inputs, output, settings, report=report, stop=stop)

    camera_keys = {"record", "retain", "retain_gb", "metrics", "trust_certificate"}
    for_a_camera = {"stop": stop} | settings.model_dump(include=camera_keys)
    for name, value in for_a_camera.items():
        if value is not None:
            raise StreamdeidError(f"{name} is only for a camera, not for files")
    try:
        return _anonymise_files(inputs, output, settings, None if report is None else Path(report), progress)
    except OSError as error:
        raise StreamdeidError(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from error


def _listed(source: object) -> list[str | Path]:
    """A generator, such as `Path.glob` gives, can be read only once."""
    is_several = isinstance(source, Iterable) and not isinstance(source, str | bytes | Mapping)
    inputs: list[str | Path] = []
    for each in cast(Iterable[object], source) if is_several else [source]:
        if not isinstance(each, str | os.PathLike):
            advice = "frames in memory go to Anonymiser"
            raise StreamdeidError(f"an input should be a path or an address, not {type(each).__name__}; {advice}")
        inputs.append(each if isinstance(each, str) else Path(each))
    return inputs


def _anonymise_files(
    inputs: Sequence[str | Path], output: str | Path | None, settings: Settings, report: Path | None, progress: bool
) -> dict[str, Any]:
    from streamdeid.files.one_file import anonymise_file
    from streamdeid.files.plan import make_plan
    from streamdeid.files.sequences import with_sequences

    plan = make_plan(inputs, output)
    if settings.sequence:
        plan = with_sequences(plan)
    if not plan.is_batch and not settings.ray and (settings.jobs or 1) == 1:
        return anonymise_file(plan, settings, report, progress)
    from streamdeid.release.coordinator import release

    return release(plan, settings, report, progress)
