"""Make and measure each method's pictures and videos, picking up where an earlier run stopped."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from streamdeid.audit.frames import same_size
from streamdeid.experiments.k_same import KSame
from streamdeid.experiments.measure import Measurements, Measurer, TrackMeasurements
from streamdeid.experiments.methods import K_SAME, UNPROTECTED, AsRunWould, Method, Tool
from streamdeid.experiments.recordings import Excerpt, Recording, comparable
from streamdeid.experiments.store import ResultStore
from streamdeid.experiments.subjects import Subject, SubjectFinder
from streamdeid.settings import Settings
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.geometry import Window

Item = TypeVar("Item")
Outputs = Mapping[Recording, Excerpt]  # what a method made of each


class Experiment:
    """Measurements come as a list with one entry for each of `subjects`, in which the photos come first."""

    def __init__(
        self,
        folder: Path,
        store: ResultStore,
        measurer: Measurer,
        settings: Settings,
        *,
        as_tracks: bool,
        progress: bool,
    ) -> None:
        self._folder, self._store, self._measurer, self._settings = folder, store, measurer, settings
        self._as_tracks, self._progress = as_tracks, progress
        self.subjects: dict[Recording, Subject] = {}

    @property
    def photos(self) -> list[Recording]:
        return [recording for recording in self.subjects if not recording.is_video]

    @property
    def videos(self) -> list[Recording]:
        return [recording for recording in self.subjects if recording.is_video]

    def find_subjects(self, recordings: Sequence[Recording]) -> None:
        finder = SubjectFinder(self._folder, self._measurer.finder, self._measurer.recogniser, self._settings)
        by_person: dict[str, list[Recording]] = defaultdict(list)
        for recording in recordings:
            by_person[recording.person].append(recording)
        found: dict[Recording, Subject] = {}
        for own in self._counted(list(by_person.values()), "finding faces", unit="person"):
            found |= finder.of_person(own)
        in_order = sorted(found, key=lambda recording: (recording.is_video, recording.name))
        self.subjects = {recording: found[recording] for recording in comparable(in_order, self._folder)}

    def outputs(self, method: Method) -> Outputs:
        if method.name == UNPROTECTED:
            return {recording: recording.original(self._folder) for recording in self.subjects}
        root = self._store.pictures(method.label)
        return {recording: Excerpt(root / recording.output_name(self._folder)) for recording in self.subjects}

    def mirrored(self, files: Mapping[Path, Path]) -> Outputs:
        """From the files that another tool made of the whole originals, by their names."""
        return {recording: Excerpt(files[recording.name], recording.start_seconds) for recording in self.subjects}

    def run(self, method: Method) -> list[Measurements]:
        outputs, tool = self.outputs(method), cache(partial(self._open_tool, method))
        photos = self._run_photos(method, outputs, tool) if self.photos else []
        videos = self._counted(self.videos, method.label)
        return [*photos, *(self._run_video(method, video, outputs[video], tool) for video in videos)]

    def measure(self, method: Method, outputs: Outputs) -> list[Measurements]:
        photos = self._measure_photos(method, outputs).each_row() if self.photos else []
        videos = self._counted(self.videos, f"{method.label}: measuring")
        return [*photos, *(self._measurer.track(*self._pair(video, outputs[video])) for video in videos)]

    def head(self, recording: Recording, outputs: Outputs, side_px: int) -> np.ndarray:
        original, output, subject = self._pair(recording, outputs[recording])
        index = subject.clearest_frame
        face = subject.samples[index].region
        _, rgb = same_size(original.rgb(index), output.rgb(index), str(output.path))
        return cut(rgb, Window(face.centre_px, 1.45 * face.size_px, 0.0).to_picture, side_px)

    def _open_tool(self, method: Method) -> Tool:
        if method.name == K_SAME:
            return KSame(self._folder, self.subjects, self._measurer.finder, self._settings)
        return AsRunWould(self._folder, method, self._settings, as_tracks=self._as_tracks)

    def _run_photos(self, method: Method, outputs: Outputs, tool: Callable[[], Tool]) -> list[Measurements]:
        saved = self._store.measurements(method.label)
        if missing := [photo for photo in self.photos if not outputs[photo].path.exists()]:
            saved.unlink(missing_ok=True)
            for photo in self._counted(missing, f"{method.label}: anonymising"):
                self._anonymise(tool(), photo, outputs[photo].path)
        if not saved.exists():
            self._measure_photos(method, outputs).save(saved)
        return Measurements.load(saved).each_row()

    def _run_video(self, method: Method, video: Recording, output: Excerpt, tool: Callable[[], Tool]) -> Measurements:
        saved = self._store.track_measurements(method.label, video.output_name(self._folder))
        if not (saved.exists() and output.path.exists()):  # only making the video tells how much of it is masked
            saved.unlink(missing_ok=True)
            masked_share = 0.0 if method.name == UNPROTECTED else self._anonymise(tool(), video, output.path)
            self._measurer.track(*self._pair(video, output), masked_share).save(saved)
        return TrackMeasurements.load(saved)

    def _anonymise(self, tool: Tool, recording: Recording, target: Path) -> float:
        target.parent.mkdir(parents=True, exist_ok=True)
        return tool.anonymise(recording, self.subjects[recording], target)

    def _measure_photos(self, method: Method, outputs: Outputs) -> Measurements:
        photos = self._counted(self.photos, f"{method.label}: measuring")
        return self._measurer.photos(self._pair(photo, outputs[photo]) for photo in photos)

    def _pair(self, recording: Recording, output: Excerpt) -> tuple[Excerpt, Excerpt, Subject]:
        return recording.original(self._folder), output, self.subjects[recording]

    def _counted(self, items: Sequence[Item], what: str, unit: str = "file") -> Iterable[Item]:
        return tqdm(items, desc=what, unit=unit, leave=False, disable=not (self._progress and items))
