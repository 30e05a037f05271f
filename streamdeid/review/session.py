"""One track file under review: what the page shows, saves and renders."""

import threading
from pathlib import Path
from typing import Any, Self

import streamdeid
from streamdeid.core.paths import check_targets
from streamdeid.corrections.saved_settings import shaping
from streamdeid.corrections.track_file import TrackFile
from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.media.inventory import writable_name
from streamdeid.review.doubts import doubtful_moments
from streamdeid.review.frames import FrameReader
from streamdeid.settings import Settings


class Session:
    def __init__(self, path: Path, original: Path | None, output: Path | None, *, overwrite: bool = False) -> None:
        self._path, self._overwrite = path, overwrite
        self._file, self._revision = TrackFile.read(path), sha256_of(path)
        self.input = original or Path(self._file.input)
        if not self.input.is_file() or sha256_of(self.input) != self._file.input_sha256:
            raise StreamdeidError(f"{self.input}: is missing, or not what {path} was made from; give --input FILE")
        self.output = output or path.with_name(writable_name(self.input)).with_stem(f"{self.input.stem}_reviewed")
        check_targets([self.output], [self.input, path], overwrite=True)
        # The reviewer sees the result here, even one that an audit would hold back.
        self._values = shaping(self._file.settings) | {"audit": False, "coverage_only": False, "tracks": str(path)}
        self._values |= {key: value for key, value in self._file.settings.items() if key in ("models_dir", "offline")}
        self.original = FrameReader(self.input, self._file.times_seconds, Settings(**self._values).start)
        self.result: FrameReader | None = None
        self.rendering = {"state": "idle", "message": ""}
        self._lock, self._asked = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for reader in filter(None, (self.original, self.result)):
            reader.close()

    def view(self) -> dict[str, Any]:
        with self._lock:
            if (revision := sha256_of(self._path)) != self._revision:
                if (file := TrackFile.read(self._path)).times_seconds != self._file.times_seconds:
                    raise StreamdeidError(f"{self._path}: is now for other frames; start the review again")
                self._file, self._revision = file, revision
            shown = self._file.model_dump(include={"width", "height", "times_seconds", "tracks", "boxes"})
            return shown | {"name": self.input.name, "revision": revision, "doubts": doubtful_moments(self._file)}

    def save(self, edits: dict[str, Any]) -> dict[str, str]:
        with self._lock:
            if edits.get("revision") != sha256_of(self._path):
                raise StreamdeidError("the file was changed elsewhere since this page was loaded; reload the page")
            changes = {key: edits.get(key) for key in ("tracks", "boxes")}
            file = TrackFile.check(self._file.model_dump(exclude=set(changes)) | changes)
            if file != self._file:
                file.write(self._path, edited=True)
                self._file, self._revision = file, sha256_of(self._path)
            return {"revision": self._revision}

    def ask_to_render(self) -> dict[str, str]:
        with self._lock:
            if self.rendering["state"] == "running":
                raise StreamdeidError("a render is under way")
            self.rendering = {"state": "running", "message": f"Rendering {self.output}"}
            self._asked.set()
            return self.rendering

    def render_when_asked(self) -> None:
        """For the main thread, where Ctrl-C stops a render cleanly."""
        self._asked.wait()
        self._asked.clear()
        try:
            settings = Settings(**self._values, overwrite=self._overwrite)
            report = streamdeid.anonymise(self.input, self.output, settings, progress=True)
        except StreamdeidError as error:
            self.rendering = {"state": "failed", "message": str(error)}
            return
        if self.result:
            self.result.close()
        self._overwrite = True  # from now on the file there is this session's own
        self.result = FrameReader(Path(report["files"][0]["output"]), self._file.times_seconds)
        counts = ", ".join(f"{report[f'faces_{fate}']:,} {fate}" for fate in ("replaced", "masked", "kept"))
        self.rendering = {"state": "done", "message": f"Wrote {self.output}. Faces: {counts}."}
