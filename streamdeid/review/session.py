"""One track file under review. The edits are held here, so that a reload of the page loses nothing."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from streamdeid.core.paths import check_targets
from streamdeid.corrections.cropping import within_crop
from streamdeid.corrections.track_file import TrackFile
from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.review.doubts import in_order
from streamdeid.review.draft import Draft, History
from streamdeid.review.edits import Edit
from streamdeid.review.frames import FrameReader
from streamdeid.review.jobs import Jobs
from streamdeid.review.outlines import regions_at
from streamdeid.review.sound import PIECE_SECONDS, SoundReader
from streamdeid.settings import Settings
from streamdeid.vision.zones import zone_outlines

_CHANGED_ELSEWHERE = "the file was changed elsewhere since this page was loaded; reload the page"


class Session:
    file: TrackFile  # as it is saved
    _revision: str
    _saved: Draft
    _history: History

    def __init__(self, path: Path, original: Path | None, output: Path | None, *, overwrite: bool = False) -> None:
        self.path, self._lock = path, threading.RLock()
        self._take(TrackFile.read(path))
        self.input = original or Path(self.file.input)
        if not self.input.is_file() or sha256_of(self.input) != self.file.input_sha256:
            raise StreamdeidError(f"{self.input}: is missing, or not what {path} was made from; give --input FILE")
        self._take(within_crop(self.file, self.input))
        self.output = output or path.with_name(f"{self.input.stem}_reviewed{self.input.suffix}")
        self.jobs = Jobs(self.input, self.output, self.file, overwrite=overwrite)
        check_targets([self.output, self.jobs.record], [self.input, path], overwrite=True)
        self._settings = Settings(**self.file.settings)
        self.original = FrameReader(self.input, self.file.times_seconds, self._settings.start)
        self.sound = SoundReader(self.input, self._settings.start)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.original.close()
        self.jobs.close()

    @property
    def rendering(self) -> dict[str, str]:
        return self.jobs.rendering

    @property
    def is_saved(self) -> bool:
        return self._history.draft == self._saved

    def video(self) -> dict[str, Any]:
        """What no edit changes. The page asks for it once, as it loads."""
        with self._lock:
            self._reread()
            size = self.file.width, self.file.height
            return self.file.model_dump(include={"width", "height", "times_seconds"}) | {
                "name": self.input.name,
                "first_frame_seconds": self.sound.first_frame_seconds,
                "has_sound": self.sound.has_sound,
                "keeps_sound": self._settings.audio,
                "sound_piece_seconds": PIECE_SECONDS,
                "keeps_by_photo": bool(self._settings.keep),
                "zone_outlines": zone_outlines(self._settings.zones, size),
            }

    def state(self) -> dict[str, Any]:
        with self._lock:
            draft, progress = self._history.draft, self.progress()
            return progress | {
                "tracks": [shown.summary for shown in draft.tracks.values()],
                "boxes": [
                    {"id": number, "first_frame": box.first_frame, "last_frame": box.last_frame, "key_frames": box.keys}
                    for number, box in draft.boxes.items()
                ],
                "mute": draft.mute,
                "doubts": self._doubts(draft, self.jobs.check.doubts if self.jobs.check else None),
                "can_undo": bool(self._history.earlier),
                "can_redo": bool(self._history.later),
                "is_saved": self.is_saved,
            }

    def progress(self) -> dict[str, Any]:
        return self.jobs.progress(self._history.draft)

    def regions(self, frame: int) -> dict[str, Any]:
        return {"regions": regions_at(frame, self._history.draft, (self.file.width, self.file.height), self._settings)}

    def edit(self, edit: Edit) -> dict[str, Any]:
        return self.step(lambda history: history.add(edit.apply(history.draft, self.file)))

    def step(self, move: Callable[[History], None]) -> dict[str, Any]:
        with self._lock:
            move(self._history)
            return self.state()

    def save(self) -> dict[str, Any]:
        with self._lock:
            if sha256_of(self.path) != self._revision:
                raise StreamdeidError(_CHANGED_ELSEWHERE)
            if not self.is_saved:
                (file := self._history.draft.put_into(self.file)).write(self.path, edited=True)
                self.file, self._saved, self._revision = file, self._history.draft, sha256_of(self.path)
            return self.state()

    def saved_tracks(self) -> dict[str, Any]:
        """With every row, for scripts."""
        with self._lock:
            self._reread()
            shown = self.file.model_dump(include={"width", "height", "times_seconds", "tracks", "boxes"})
            return shown | {"name": self.input.name, "revision": self._revision, "doubts": self._doubts(self._saved)}

    def replace_tracks(self, given: dict[str, Any]) -> dict[str, str]:
        with self._lock:
            if given.get("revision") != sha256_of(self.path):
                raise StreamdeidError(_CHANGED_ELSEWHERE)
            self._reread()
            changes = {key: given.get(key) for key in ("tracks", "boxes")}
            if (file := TrackFile.check(self.file.model_dump(exclude=set(changes)) | changes)) != self.file:
                file.write(self.path, edited=True)
                self._take(file)
            return {"revision": self._revision}

    def ask_to_render(self, *, audits: bool = False, case: str | None = None) -> dict[str, str]:
        """From the file as it is saved."""
        with self._lock:
            self._reread()
            self.jobs.ask(self.path, self._saved, audits=audits, case=case)
            return self.jobs.auditing if audits else self.jobs.rendering

    def render_when_asked(self) -> None:
        """For the main thread, where Ctrl-C stops a render or an audit cleanly."""
        self.jobs.do_next()

    def _take(self, file: TrackFile) -> None:
        self.file, self._revision, self._saved = file, sha256_of(self.path), Draft.of(file)
        self._history = History(self._saved)

    def _reread(self) -> None:
        if sha256_of(self.path) != self._revision:
            file = within_crop(TrackFile.read(self.path), self.input)
            # The jobs hold the old settings, and would keep people whom the page shows as hidden.
            if (file.times_seconds, file.settings) != (self.file.times_seconds, self.file.settings):
                raise StreamdeidError(f"{self.path}: is now for other frames or settings; start the review again")
            self._take(file)

    def _doubts(self, draft: Draft, findings: list[dict[str, Any]] | None = None) -> list[dict[str, Any]]:
        """The latest audit's findings, and then the rest in order of time."""
        if findings is None:
            findings = [found.model_dump() | {"is_finding": True} for found in self.file.findings]
        return findings + in_order([doubt for shown in draft.tracks.values() for doubt in shown.doubts])
