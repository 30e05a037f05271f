"""One call for files and for cameras."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamdeid.errors import StreamdeidError
from streamdeid.live.address import is_live
from streamdeid.settings import Settings


def anonymise(
    source: str | Path | int | Sequence[str | Path],
    output: str | Path | None = None,
    settings: Settings | None = None,
    *,
    report: str | Path | None = None,
    progress: bool = False,
    stop: threading.Event | None = None,
) -> dict[str, Any]:
    """Anonymise a video, a picture, a folder or several of them, or relay a camera, and return the report.

    Raises StreamdeidError, leaving no output, if the job cannot be done. In a folder or a list, a bad file does not
    stop the rest: it has no output, and its entry in the report's `files` has an `error`. An output folder gets a
    manifest, and a second call for it does only what remains.

    A camera is an address, a device's index or path, or a TOML file of cameras. It is relayed until `stop` is set,
    `settings.end` has passed, or Ctrl-C.
    """
    settings = settings or Settings()
    if isinstance(source, int):
        source = f"/dev/video{source}" if Path(str(source)).exists() else str(source)
    inputs = [source] if isinstance(source, str | Path) else source
    # Each side is imported only when it is wanted, since both are slow to load.
    if is_live(inputs, output):
        from streamdeid.live.relay import relay

        return relay(inputs, output, settings, report=report, stop=stop)

    for_a_camera = {"stop": stop} | settings.model_dump(include={"record", "retain", "retain_gb", "metrics"})
    for name, value in for_a_camera.items():
        if value is not None:
            raise StreamdeidError(f"{name} is only for a camera, not for files")
    try:
        return _anonymise_files(inputs, output, settings, None if report is None else Path(report), progress)
    except OSError as error:
        raise StreamdeidError(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from error


def _anonymise_files(
    inputs: Sequence[str | Path], output: str | Path | None, settings: Settings, report: Path | None, progress: bool
) -> dict[str, Any]:
    from streamdeid.files.one_file import anonymise_file
    from streamdeid.files.plan import make_plan

    plan = make_plan(inputs, output)
    if not plan.is_batch and not settings.ray:
        return anonymise_file(plan, settings, report, progress)
    from streamdeid.release.run import release

    return release(plan, settings, report, progress)
