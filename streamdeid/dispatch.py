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
        from streamdeid.live.run import relay

        return relay(inputs, output, settings, report=report, stop=stop)

    from streamdeid.release.run import anonymise as anonymise_files

    for_a_camera = {"stop": stop} | settings.model_dump(include={"record", "retain", "retain_gb", "metrics"})
    for name, value in for_a_camera.items():
        if value is not None:
            raise StreamdeidError(f"{name} is only for a camera, not for files")
    return anonymise_files(source, output, settings, report=report, progress=progress)
