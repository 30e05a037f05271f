"""The render and the audit that the page asks for, one at a time, and which corrections each of them saw."""

import bisect
import queue
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamdeid
from streamdeid.corrections.saved_settings import shaping
from streamdeid.corrections.track_file import TrackFile
from streamdeid.errors import StreamdeidError
from streamdeid.review.checking import Check, check
from streamdeid.review.draft import Draft
from streamdeid.review.frames import FrameReader
from streamdeid.review.sound import SoundReader

_IDLE = {"state": "idle", "message": ""}


@dataclass(frozen=True)
class Render:
    number: int
    draft: Draft
    frames: FrameReader
    sound: SoundReader
    rendered_frames: list[int]

    def jpeg(self, frame: int) -> bytes:
        """What the render shows at a frame of the original. After --fps, that may be an earlier one."""
        return self.frames.jpeg(bisect.bisect_right(self.rendered_frames, frame) - 1)


@dataclass(frozen=True)
class _Order:
    draft: Draft
    folder: tempfile.TemporaryDirectory[str]
    tracks: Path  # a copy, since the reviewer may save again meanwhile
    renders: bool
    audits: bool
    case: str | None


class Jobs:
    def __init__(self, original: Path, output: Path, file: TrackFile, *, overwrite: bool) -> None:
        self._original, self._output, self._times_seconds = original, output, file.times_seconds
        self._overwrite, self._rendered_frames = overwrite, file.rendered_frames()
        self._values = shaping(file.settings) | {"audit": False}  # the page shows even what an audit would hold back
        self._values |= {key: value for key, value in file.settings.items() if key in ("models_dir", "offline")}
        self._orders: queue.SimpleQueue[_Order] = queue.SimpleQueue()
        self.record = output.with_name(f"{output.name}.audit.html")
        self.rendering, self.auditing = _IDLE, _IDLE
        self.render: Render | None = None
        self.check: Check | None = None
        self._checked: Render | None = None

    def ask(self, tracks: Path, draft: Draft, *, audits: bool, case: str | None) -> None:
        """`draft` is what the track file holds. An audit renders first, unless the render has all of that."""
        if "running" in (self.rendering["state"], self.auditing["state"]):
            raise StreamdeidError(f"{'a render' if self.rendering['state'] == 'running' else 'an audit'} is under way")
        streamdeid.Settings(case=case)  # refuse a wrong one now, and not after the render
        folder = tempfile.TemporaryDirectory()
        renders = not (audits and self.render and self.render.draft == draft)
        order = _Order(draft, folder, shutil.copyfile(tracks, Path(folder.name, tracks.name)), renders, audits, case)
        if renders:
            self.rendering = {"state": "running", "message": f"Rendering {self._output}"}
        self.auditing = {"state": "running", "message": "Running the audit"} if audits else _IDLE
        self._orders.put(order)

    def do_next(self) -> None:
        order = self._orders.get()
        with order.folder:
            values = self._values | {"tracks": str(order.tracks)}
            if order.renders:
                self.rendering = self._render(order.draft, values)
            if order.audits:
                has_render = self.rendering["state"] == "done" or not order.renders
                self.auditing = self._audit(values | {"case": order.case}) if has_render else _IDLE

    def progress(self, draft: Draft) -> dict[str, Any]:
        # The states are read first: by the time that one says done, its result is there.
        rendering, auditing, render, found = self.rendering, self.auditing, self.render, self.check
        is_current = bool(render and render.draft == draft)
        result = found and {"verdict": found.verdict, "message": found.message}
        return {
            "render": rendering | {"number": render.number if render else 0, "is_current": is_current},
            "audit": auditing | {"result": result, "is_current": is_current and self._checked is render},
        }

    def close(self) -> None:
        if self.render:
            self.render.frames.close()

    def _render(self, draft: Draft, values: dict[str, Any]) -> dict[str, str]:
        own = {"coverage_only": False, "overwrite": self._overwrite or self.render is not None}
        try:
            report = streamdeid.anonymise(
                self._original, self._output, streamdeid.Settings(**values | own), progress=sys.stderr.isatty()
            )
            sound = SoundReader(self._output)
        except StreamdeidError as error:
            return {"state": "failed", "message": str(error)}
        self.close()
        number = self.render.number + 1 if self.render else 1
        frames = FrameReader(self._output, [self._times_seconds[frame] for frame in self._rendered_frames])
        self.render = Render(number, draft, frames, sound, self._rendered_frames)
        counts = ", ".join(f"{report[f'faces_{fate}']:,} {fate}" for fate in ("replaced", "masked", "kept"))
        warnings = "".join(f" Note: {warning}." for warning in report["files"][0]["warnings"])
        return {"state": "done", "message": f"Wrote {self._output}. Faces: {counts}.{warnings}"}

    def _audit(self, values: dict[str, Any]) -> dict[str, str]:
        own = {"overwrite": self._overwrite or self.check is not None}
        try:
            found = check(self._original, self._output, self.record, values | own, self._rendered_frames)
        except (StreamdeidError, OSError) as error:
            return {"state": "failed", "message": str(error)}
        self.check, self._checked = found, self.render
        return {"state": "done", "message": f"Wrote the record, {self.record}."}
