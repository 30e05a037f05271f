"""The whole of `streamdeid evaluate`."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamdeid import __version__
from streamdeid.audit.counterparts import counterparts
from streamdeid.core.paths import files_in
from streamdeid.errors import StreamdeidError
from streamdeid.experiments import report
from streamdeid.experiments.attacks import Protocol
from streamdeid.experiments.experiment import Experiment
from streamdeid.experiments.judges import EXPRESSION_JUDGE, open_gender_judge
from streamdeid.experiments.measure import Measurer
from streamdeid.experiments.methods import BUILT_IN, UNPROTECTED, Method, built_in_methods
from streamdeid.experiments.recordings import Recording, is_video, list_recordings
from streamdeid.experiments.results import result_of, same_person_cosine
from streamdeid.experiments.store import (
    PHOTOS_VERSION,
    TRACKS_VERSION,
    ResultStore,
    code_digest,
    digest,
    weights_digest,
)
from streamdeid.experiments.tables import result_row
from streamdeid.media.inventory import is_media
from streamdeid.pipeline.cores import cores_shared_between_stages
from streamdeid.settings import Settings
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.recogniser import open_recogniser
from streamdeid.vision.sightings import FaceSpotter

# Each output is compared with its original frame by frame, and each track must get a stranger of its own.
_NOT_APPLIED = ("fps", "width", "keep", "pseudonyms", "tracks")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EvaluateOptions:
    output: Path
    levels: Sequence[float] = tuple(step / 10 for step in range(11))
    layout: str = "auto"
    compare: Sequence[tuple[str, Path]] = ()  # other tools: a name and a folder
    seconds: float = 20.0  # of each video, at most
    as_tracks: bool = False  # anonymise each photo as a short clip


def evaluate(folder: Path, options: EvaluateOptions, settings: Settings, *, progress: bool = False) -> dict[str, Any]:
    """Writes the output folder, and gives the content of its results.json."""
    listed, layout = list_recordings(folder, options.layout)
    recordings = [_trimmed(recording, options.seconds, settings) for recording in listed]
    _check_output(options.output, [folder, *(path for _, path in options.compare)])
    other_tools = _other_tools(options.compare, recordings)
    recogniser = open_recogniser(settings.recogniser, offline=settings.offline, models_dir=settings.models_dir)
    finder = FaceSpotter(open_detector(settings.detector, offline=settings.offline, models_dir=settings.models_dir))
    measurer = Measurer(finder, recogniser, open_gender_judge())
    settings = settings.model_copy(update={"seed": settings.seed or 0})  # a resumed run must draw the same strangers
    if settings.detector.strip().lower() == "auto":  # which must not come out two ways in one run
        settings = settings.model_copy(update={"detector": finder.detector.name})
    if given := [name for name in _NOT_APPLIED if getattr(settings, name)]:
        log.warning("These settings are not applied here: %s.", ", ".join(given))
        settings = settings.model_copy(update={name: Settings.model_fields[name].default for name in given})
    of_tracks = _tracks_setup(folder, recordings, options)
    setup = _setup(folder, recordings, layout, measurer, settings) | of_tracks
    version = TRACKS_VERSION if of_tracks else PHOTOS_VERSION
    store = ResultStore(options.output, version, setup, overwrite=settings.overwrite)
    with cores_shared_between_stages():
        experiment = Experiment(folder, store, measurer, settings, as_tracks=options.as_tracks, progress=progress)
        experiment.find_subjects(recordings)
        protocol = Protocol.of([recording.person for recording in experiment.subjects])
        counts = {"people": len(protocol.gallery), "photos": len(experiment.photos)}
        counts |= {"tracks": len(experiment.videos)} if of_tracks else {}
        log.info("%s (--layout %s)", report.sample_in_words(counts), layout)
        real = experiment.run(Method(UNPROTECTED))
        outside = {method: experiment.mirrored(files) for method, files in other_tools.items()}
        # Other tools' folders are measured every time, since they may have changed; and first, since they may be wrong.
        measured = {method: experiment.measure(method, outputs) for method, outputs in outside.items()}
        methods, results = [Method(UNPROTECTED), *built_in_methods(options.levels), *outside], []
        for method in tqdm(methods, unit="method", leave=False, disable=not progress):
            results.append(result_of(method, protocol, real, measured.get(method) or experiment.run(method)))
    if weights_digest(settings) != setup["weights"]:  # each level loads them anew
        raise StreamdeidError("the weights changed during the run; use --overwrite to start again")
    content: dict[str, Any] = {
        "version": version,
        "streamdeid": __version__,
        **counts,
        **({"photos_as_tracks": options.as_tracks} if of_tracks else {}),
        "same_person_cosine": round(same_person_cosine(protocol, real), 4),
        "judges": {
            "identity": {"name": recogniser.name, "sha256": recogniser.sha256},
            "gender": {"name": measurer.gender_judge.name, "independent": measurer.gender_judge.independent},
            "expression": EXPRESSION_JUDGE,
        },
        "results": [result_row(result) for result in results],
    }
    on_tracks = report.notes_on_tracks(
        experiment.subjects, options.seconds, as_tracks=options.as_tracks, has_other_tools=bool(outside)
    )
    content["notes"] = [*report.notes_on_judges(content), *on_tracks]
    report.write_results(store.folder, content, results)
    if experiment.videos:
        report.write_tracks(store.folder, content, results, experiment.subjects)
    columns = {method: outside.get(method) or experiment.outputs(method) for method in report.for_strips(methods)}
    report.write_strips(store.folder, experiment, columns)
    return content


def _trimmed(recording: Recording, seconds: float, settings: Settings) -> Recording:
    end = min(settings.start + seconds, settings.end or math.inf)
    return replace(recording, start_seconds=settings.start, end_seconds=end if end < math.inf else None)


def _check_output(output: Path, inputs: list[Path]) -> None:
    for folder in inputs:
        if output.resolve().is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(output.resolve()):
            raise StreamdeidError(f"{output}: the output and the input {folder} must not lie one inside the other")


def _other_tools(compare: Sequence[tuple[str, Path]], recordings: list[Recording]) -> dict[Method, dict[Path, Path]]:
    """For each, its file by the original's name."""
    tools: dict[Method, dict[Path, Path]] = {}
    for name, folder in compare:
        if name in BUILT_IN or Method(name) in tools:
            raise StreamdeidError(f"--compare: the name {name!r} is taken")
        files = [file for file in files_in(folder) if is_media(folder / file)]
        tools[Method(name)] = {}
        for kind, of_videos in {"pictures": False, "videos": True}.items():
            originals = [recording.name for recording in recordings if recording.is_video == of_videos]
            found = counterparts(originals, [file for file in files if is_video(file) == of_videos])
            if missing := [original for original, file in found.items() if file is None]:
                raise StreamdeidError(
                    f"{folder}: lacks {len(missing)} of the {len(found)} {kind}, such as {missing[0]}"
                )
            tools[Method(name)] |= {original: folder / file for original, file in found.items() if file}
    return tools


def _setup(
    folder: Path, recordings: list[Recording], layout: str, measurer: Measurer, settings: Settings
) -> dict[str, Any]:
    """What the stored pictures and measurements depend on."""
    detector = measurer.finder.detector.name
    if (file := Path(settings.detector)).suffix.lower() == ".onnx":
        detector = digest(file.parent, [Path(file.name)])
    return {
        "photos": digest(folder, (recording.name for recording in recordings if not recording.is_video)),
        "layout": layout,
        "code": code_digest(),
        "weights": weights_digest(settings),
        "detector": detector,
        "recogniser": measurer.recogniser.sha256,
        "gender_judge": measurer.gender_judge.name,
        "settings": settings.model_dump(
            mode="json", exclude={"overwrite", "offline", "detector", "similarity", "mode", "recogniser", "models_dir"}
        ),
    }


def _tracks_setup(folder: Path, recordings: list[Recording], options: EvaluateOptions) -> dict[str, Any]:
    """What they also depend on with tracks. It is empty for stills alone."""
    setup: dict[str, Any] = {"as_tracks": True} if options.as_tracks else {}
    if videos := [recording.name for recording in recordings if recording.is_video]:
        setup |= {"videos": digest(folder, videos), "seconds": options.seconds if options.seconds < math.inf else "all"}
    return setup
