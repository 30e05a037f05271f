"""Find what would keep a relay from starting, and change nothing."""

import os

from streamdeid.errors import StreamdeidError
from streamdeid.live.fleet import Setup
from streamdeid.live.plan import plan_cameras
from streamdeid.settings import Settings


def checked_setup(source: str, output: str | None, settings: Settings) -> Setup:
    shared, plans = plan_cameras([source], output, settings)
    for plan in plans:
        for folder in plan.folders:
            nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
            if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
                raise StreamdeidError(f"{folder}: cannot write in this folder")
    return Setup.load(shared, plans)
